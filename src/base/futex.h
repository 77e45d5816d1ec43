// Sleeping on a word of memory. Unlike a condition variable, a signal handler may end the sleep.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

// Returns at once unless the word holds `expected`, and by `deadline` at the latest. It may return
// for no reason.
static inline void futex_wait(uint32_t *word, uint32_t expected, int64_t deadline) {
  struct timespec time = timespec_of(deadline);
  syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected, &time, NULL,
          FUTEX_BITSET_MATCH_ANY);
}

// Wakes all that sleep on the word. Only the address is used, so the word may have been freed
// since it was changed.
static inline void futex_wake(uint32_t *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX);
}
