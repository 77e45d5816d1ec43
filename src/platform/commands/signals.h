// What the compile server needs in order to stop one of its threads that runs for too long: a
// signal that goes to that thread, and a way to tell whether it is safe to leave from there.
#pragma once

#include <time.h>

#include "platform/hints.h"

// Makes a POSIX timer that measures the calling thread's processor time, and signals that thread.
bool signal_timer_create(int signal_number, timer_t *timer) MUST_CHECK;

// The address of the instruction that a signal interrupted, given the third argument of a handler
// that has SA_SIGINFO. Each processor's folder defines it.
uintptr_t signal_interrupted_address(const void *context);

// Whether that is in the program's own code, and not in a shared library. A handler may call it.
bool signal_interrupted_program(const void *context);
