// Every thread that the library starts, and the rules for how long each lives.
//
// A *service* is work that wants a background thread: compiling, keeping time, sampling, one load.
// Its thread starts when it is called for, and ends when it has been idle for a second, or when it
// is *dismissed* because the last state has closed. A service must be able to lose its thread at
// any moment, since fork() takes it away too, and to do without one, since the system or
// --no-threads may refuse it. So every such event is the same to it, and only makes things slower.
//
// The thread of a spawned isolate is the program's own. It is never dismissed, only joined.
#pragma once

#include <pthread.h>

#include "base/attributes.h"

// The stack of a background thread, apart from the thread-local variables that glibc puts there.
// AddressSanitizer's frames are several times larger.
#ifdef APOLUNE_HAS_ASAN
enum { SERVICE_STACK_BYTES = 1 << 20 };
#else
enum { SERVICE_STACK_BYTES = 256 << 10 };
#endif

// The least stack of a spawned isolate. It has room for any recursion of the VM's (docs/c-stack.md)
// and as much again for C modules. The default is 128 kB on musl, and megabytes on glibc.
enum { SPAWNED_STACK_BYTES = 1 << 20 };

typedef struct Service Service;

typedef struct ServiceKind {
  pthread_mutex_t *lock;  // guards the Service, and its work
  // A host with a state for each request would pay for a thread in each. So when a service's thread
  // has lately been dismissed, the next one starts only after it has been wanted for this long.
  int64_t restart_delay_nanoseconds;
  // Runs on the thread, which ends on return. It has the lock on entry and on return.
  void (*serve)(Service *service);
  // Called under the lock once the thread has left, or in the child of a fork(). It hands back
  // the work that remains, and may free the service.
  void (*withdraw)(Service *service);
} ServiceKind;

// Its owner sets `kind`, and the rest to zero.
struct Service {
  const ServiceKind *kind;
  struct ListedThread *thread;  // or NULL
  uint32_t progress;            // a futex word; see service_wait_for_progress()
  bool is_watched;              // some thread sleeps on that
  uint32_t wanted_generation;   // in which `wanted_since` was set
  int64_t wanted_since;
  int64_t next_prompt_start;  // from this time on, a thread starts with no delay
  int64_t refused_until;
};

// The runtime's, under LOCK_THREADS unless it says otherwise.
typedef struct Threads {
  struct ListedThread *list;  // all that have not been reaped
  uint32_t hold_count;        // atomic
  uint32_t generation;        // how often that has fallen to zero; atomic
  uint32_t finished_count;    // a futex word; atomic, and changed without the lock
  size_t thread_local_bytes;  // set once, before any state exists
} Threads;

// ---- For those who want a service. They hold its lock. ----

typedef enum {
  SERVICE_HAS_THREAD,
  SERVICE_IS_DELAYED,  // it may have one if it is called again soon
  SERVICE_IS_REFUSED,
} ServiceAnswer;

// Wakes the service's thread, or starts one.
ServiceAnswer service_call(Service *service);

// Gives up the lock until the thread reports progress or leaves. It may return sooner.
void service_wait_for_progress(Service *service);

// ---- For a service's thread. It holds the lock, and the first three give it up meanwhile. ----

// Waits for service_call(). False if the thread must end instead.
bool service_wait_for_call(Service *service) MUST_CHECK;

// False if the thread must end.
bool service_sleep(Service *service, int64_t nanoseconds) MUST_CHECK;

// The same, but service_call() cuts it short.
bool service_doze(Service *service, int64_t nanoseconds) MUST_CHECK;

// Whether that is why one of those has returned false.
bool service_is_dismissed(const Service *service);

void service_report_progress(Service *service);

// Whether the caller is a service's thread that must drop its work. It needs no lock. From then on
// memory.h refuses it memory to work in, so a parse or a compilation ends by itself.
bool service_must_give_up(void);

// ---- The life of all threads. The caller holds no lock. ----

// Each open state has a *hold*. While there is none, no service has a thread.
void threads_hold(void);

// The last release dismisses every service's thread, and returns when they are gone. The result
// says whether it was the last, and left no thread of ours at all.
bool threads_release(void);

static inline bool threads_are_held(const Threads *threads) {
  return LOAD_ACQUIRE(threads->hold_count) != 0;
}

// Starts the thread of a spawned isolate with one hold, which `run` must release before it lets
// anyone know that it is done. Nothing can stop such a thread, so the library is never unloaded
// afterwards. False if the system refuses.
bool threads_spawn(void (*run)(void *argument), void *argument) MUST_CHECK;

// ---- For model/runtime.c and model/unloading.c ----

// The first is called with every lock held, and the second with none.
void threads_prepare_for_fork(void);
void threads_continue_in_child(void);

// Ends the services' threads whether or not a state is open.
void threads_end_before_unloading(void);

// Nobody will join them now, and a leak checker would report those that have ended.
void threads_detach_at_exit(void);
