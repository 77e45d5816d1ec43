// What a function, with the functions inside it, does with one of its upvalues.
#pragma once

#include "model/script.h"

enum {
  UPVALUE_IS_ASSIGNED = 1 << 0,
  UPVALUE_IS_NOT_ENVIRONMENT = 1 << 1,  // one of them has it under another name than _ENV
  UPVALUE_USE_UNKNOWN = 1 << 2,         // out of memory
};

// Returns those bits. Functions that have no bytecode are compiled.
unsigned upvalue_use(FunctionInfo *info, int index);
