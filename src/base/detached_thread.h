// A thread that nobody joins. Every signal is blocked in it, so the host's handlers never run
// there.
#pragma once

#include "base/attributes.h"

// False if the system refuses.
bool detached_thread_start(void *(*run)(void *argument), void *argument);
