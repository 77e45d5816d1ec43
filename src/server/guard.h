// Survives a failed assertion, a crash or an endless loop in the compiler. That is possible because
// the compiler holds no lock, and writes only to its arena.
#pragma once

#include "base/attributes.h"

void guard_install(void);

// The processor time after which SIGXCPU cuts a run short. It is set before any thread starts.
void guard_limit_time(size_t milliseconds);

// Calls `run`, which must not be left by a jump. Returns 0, or the signal that cut it short.
int guard_run(void (*run)(void *argument), void *argument);
