// What gdb is told about a piece of machine code under --gdb. The code owns its symbol file, which
// is in gdb's list for as long as the instructions are in the code space.
#pragma once

#include "model/code.h"
#include "platform/code_outline.h"

// Out of memory the code goes without.
void code_symbols_add(Code *code, const CodeOutline *outline);

// For code that has some.
void code_symbols_remove(Code *code);
