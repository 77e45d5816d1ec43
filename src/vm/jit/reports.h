// What --dump says about machine code. Each function does nothing unless its option was given.
// Dumps go to standard error.
#pragma once

#include "jit/ir_print.h"
#include "jit/output.h"

// For --dump=ir and --dump=lowered. Returns `dump`, filled in for the compiler, or else NULL.
const IrDump *report_ir(const JobBindings *bindings, IrDump *dump);

// For --dump=code. `code` has just been linked from `output`.
void report_linked(const Code *code, const Output *output, const JobBindings *bindings);

// For --dump=exits.
void report_exit(const Code *code, const Exit *exit);
