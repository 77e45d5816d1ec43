// The provider of `runtime.compile_remotely`. It registers itself when the library is loaded.
#pragma once

#include "jit/job.h"
#include "jit/output.h"

bool remote_compile(Arena *arena, const Job *job, Output *output);
