// The C side of model/helpers.h.
#pragma once

#include "model/helpers.h"

void helper_tables_fill(HelperTables *tables);
