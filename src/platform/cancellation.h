// A host may cancel a thread that runs Lua, and expects that to happen only where the script waits
// or does input or output. So the system calls that the library makes for its own ends must not be
// cancellation points. A thread that ended in one would often leave a lock held, too.
#pragma once

#include <pthread.h>

static inline int cancellation_disable(void) {
  int state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  return state;
}

static inline void cancellation_restore(const int *state) {
  pthread_setcancelstate(*state, &(int){0});
}

// A request to cancel this thread waits until after the block. No error may be thrown out of it.
#define WITHOUT_CANCELLATION \
  __attribute__((cleanup(cancellation_restore), unused)) int cancel_state = cancellation_disable()
