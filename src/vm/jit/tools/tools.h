// What --perf-map, --jitdump and --gdb add to a compilation, in the order of its steps. Each
// function does nothing without those options. docs/native-tools.md says what the tools then show.
#pragma once

#include "jit/job.h"

void tools_prepare_job(Job *job);

// Before it is linked.
void tools_prepare_output(Arena *arena, Output *output);

// `code` has just been linked from `output`, and no isolate runs it yet.
void tools_describe(Code *code, const Output *output, const JobBindings *bindings);
