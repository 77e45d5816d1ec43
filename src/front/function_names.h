// The name that the source gives a function where it defines it. To Lua a function has no name, and
// messages use what its caller called it. This is for tools that have no caller to ask.
#pragma once

#include "model/script.h"

typedef struct FunctionName {
  const char *start;  // in the script's source
  size_t length;      // 0 if it has none
} FunctionName;

// It is `a.b:c` for `function a.b:c()`, and `a.b` for `a.b = function()`. It has only letters,
// digits and the characters `_.:`. A function from a binary chunk has none.
FunctionName function_defined_name(const FunctionInfo *info);
