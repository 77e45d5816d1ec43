// One compilation from end to end: describe the job, compile, link and publish.
#pragma once

#include "jit/job.h"
#include "jit/output.h"

// The caller holds the script, and is the only one compiling this function. False if trying again
// is useless: the function is too large, or this process may have no machine code. A compile
// server is asked only if the thread `may_wait` for it.
bool install_compiled(FunctionInfo *info, int32_t loop_pc, bool may_wait);

// Waits for the code that a compile server offers for the scripts loaded lately, and installs it.
void install_offers(void);

// For src/remote, which holds the scripts. Only a job that fits may be installed.
bool install_wants_offer(const FunctionInfo *info, int32_t loop_pc);
void install_offered(Arena *arena, const Job *job, const JobBindings *bindings, Output *output);
