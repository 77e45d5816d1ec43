#include "platform/futex.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

// Only the form with a bit set takes a deadline rather than a span.
void futex_wait(uint32_t *word, uint32_t expected, int64_t deadline) {
  struct timespec time = timespec_of(deadline);
  syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected, &time, NULL,
          FUTEX_BITSET_MATCH_ANY);
}

void futex_wake(uint32_t *word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX); }
