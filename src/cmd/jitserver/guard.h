// Survives a failed assertion or a crash in the compiler. That is possible because the compiler
// holds no lock, and writes only to its arena.
#pragma once

#include "base/attributes.h"

void guard_install(void);

// Calls `run`, which must not be left by a jump. Returns 0, or the signal that cut it short.
int guard_run(void (*run)(void *argument), void *argument);
