// One thread of the soak test, with a few isolates of its own. Any failure aborts the process.
#pragma once

#include <pthread.h>

#include "support/host.h"

typedef struct Worker {
  pthread_t thread;
  uint64_t seed;
  int warm_count;   // atomic; the warm modules that it may use, or 0 while no archive is open
  bool must_stop;   // atomic
  long step_count;  // atomic
  long isolate_count;
  long fork_count;
  long check_count;  // of published trees
} Worker;

void *worker_run(void *worker);

// A state that knows which addresses are its own, for shared_check().
lua_State *tracked_open(void);
bool tracked_owns(lua_State *L, const void *address);
void tracked_close(lua_State *L);
