// Sleeping on a word of memory until another thread has changed it. The waker changes the word and
// then calls futex_wake(); the sleeper checks the word again whenever it wakes.
//
// A condition variable would not do. A signal handler may call futex_wake(), and a word has no
// state that fork() could leave half changed.
#pragma once

#include "platform/clock.h"

// Returns at once unless the word holds `expected`, and by `deadline` at the latest. It may also
// return for no reason.
void futex_wait(uint32_t *word, uint32_t expected, int64_t deadline);

// Wakes all that sleep on the word. Only the address is used, so the word may have been freed
// since it was changed.
void futex_wake(uint32_t *word);
