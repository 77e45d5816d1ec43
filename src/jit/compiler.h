// The optimising compiler: a job in, an Output out. It takes all memory from the arena that it is
// handed, and reads nothing else, so it can run on any thread and in any process.
#pragma once

#include "jit/ir_print.h"
#include "jit/job.h"
#include "jit/output.h"

// False if the function is too large. `output` is in the arena's inner one. The IR goes to `dump`
// unless NULL.
bool compile_job(Arena *arena, const Job *job, Output *output, const IrDump *dump);
