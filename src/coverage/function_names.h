// A Lua function has no name of its own, and one that never ran has had none from a caller either.
// So a report takes the name that stands beside the function in the source.
#pragma once

#include "base/arena.h"
#include "model/script.h"

// "M.a:b" for `function M.a:b()`, and "t.f" for `t.f = function()`. It is empty for any other
// function, and in a binary chunk. It has only ASCII letters and digits, and `_`, `.` and `:`.
const char *function_name_in_source(Arena *arena, const FunctionInfo *info);
