// Names for the things that compiled code refers to, for --dump=ir and --dump=code.
#pragma once

#include <stdio.h>

#include "jit/job.h"
#include "jit/output.h"

// Prints what `symbol` stands for, such as "name", shape{x,y} or builtin(MATH_FLOOR).
void symbol_print(Symbol symbol, const JobBindings *bindings, FILE *out);

// Prints "file:line" for instruction `pc`, or for the start of the function if that is negative.
void position_print(const FunctionInfo *info, int32_t pc, FILE *out);

const char *helper_name(uint32_t helper);
const char *exit_reason_name(ExitReason reason);
