// A *helper* is a C function that machine code calls for work that is too long to do inline, such
// as growing a table. model/helpers.h lists them for the compiler, which cannot see the heap. This
// is where they get their addresses.
#pragma once

#include "model/helpers.h"

void helper_tables_fill(HelperTables *tables);
