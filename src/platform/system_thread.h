// One thread of the operating system, from its start until the kernel has forgotten it. That is
// later than pthread_join() returns, and it matters to a host that closes its last state and then
// does something that only a process with one thread may do.
//
// model/threads.h decides when threads start and end.
#pragma once

#include <pthread.h>
#include <time.h>

#include "platform/hints.h"

// The caller sets the first two fields, and the rest to zero.
typedef struct SystemThread {
  void (*run)(struct SystemThread *thread);
  // A *background* thread does the library's own work. Every signal is blocked in it, and it keeps
  // out of malloc(); see base/memory.h. Any other starts as a thread of the host's would.
  bool is_background;

  // The time from which a background thread's work is not worth waiting for, or 0. Atomic.
  int64_t give_up_time;

  // The rest is private to system_thread.c.
  pthread_t id;
  bool needs_join;
  clockid_t clock;      // of its processor time
  int64_t return_time;  // when `run` returned, or 0; written with release, after `clock`
} SystemThread;

// ---- Starting and ending. The caller holds one lock, the same for all threads. ----

// A thread that is not in the background gets the system's default stack, if that is more than
// `stack_bytes`. False if the system refuses. No floating-point exception traps in the new thread.
bool system_thread_start(SystemThread *thread, size_t stack_bytes) MUST_CHECK;

// For a thread that has nothing left to do but return from `run`. Returns whether it has been
// joined and has left the kernel's list of the process's threads, so that `thread` may be freed.
bool system_thread_reap(SystemThread *thread, bool may_wait);

// Lets the C library reclaim the thread whenever it ends.
void system_thread_detach(SystemThread *thread);

// Gives back the one key of thread-specific data, when no background thread is left.
void system_threads_close(void);

// ---- Questions, which need no lock ----

static inline bool system_thread_is_caller(const SystemThread *thread) {
  return pthread_equal(thread->id, pthread_self());
}

// How often the calling thread has given up the processor to wait for something.
uint64_t system_thread_wait_count(void);

// Whether the calling thread is the one on which the process started.
bool system_thread_is_first(void);

// The calling thread, if it is a background thread. Otherwise NULL.
SystemThread *system_thread_in_background(void);

// Whether its `give_up_time` has come. `thread` may be NULL.
bool system_thread_must_give_up(const SystemThread *thread);
