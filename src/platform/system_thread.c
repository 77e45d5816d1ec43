#include "platform/system_thread.h"

#include <errno.h>
#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/atomics.h"
#include "platform/cancellation.h"
#include "platform/clock.h"

// A debugger can keep an ended thread for any length of time, and the id of one that has gone can
// pass to a new thread. So one that is still seen this long after it returned counts as gone.
enum { LINGER_LIMIT_NANOSECONDS = NANOSECONDS_PER_SECOND };

// A thread mostly goes within microseconds of being joined, and the shortest sleep takes far
// longer, so the waiter yields at first. It sleeps in the end because yielding gives no turn to a
// thread of lower priority.
enum { LOOKS_BEFORE_SLEEP = 100, SLEEP_NANOSECONDS = 10 * 1000 };

// Each background thread has itself under this key. A thread-local variable would not do: in a
// library that dlopen() has loaded, each thread's first use of one calls malloc().
static pthread_key_t background_key;
static bool has_background_key;  // written with release

static void *enter(void *argument) {
  SystemThread *thread = argument;
  fenv_t inherited;
  feholdexcept(&inherited);
  if (thread->is_background) pthread_setspecific(background_key, thread);
  thread->run(thread);
  pthread_getcpuclockid(pthread_self(), &thread->clock);
  STORE_RELEASE(thread->return_time, clock_nanoseconds());
  return NULL;
}

// Returns the mask that the calling thread had.
static sigset_t block_all_signals(void) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  return before;
}

static bool create(SystemThread *thread, size_t stack_bytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  size_t default_bytes;
  pthread_attr_getstacksize(&attributes, &default_bytes);
  if (thread->is_background || stack_bytes > default_bytes) {
    pthread_attr_setstacksize(&attributes, stack_bytes);
  }
  thread->needs_join = pthread_create(&thread->id, &attributes, enter, thread) == 0;
  pthread_attr_destroy(&attributes);
  return thread->needs_join;
}

bool system_thread_start(SystemThread *thread, size_t stack_bytes) {
  if (!thread->is_background) return create(thread, stack_bytes);
  if (!has_background_key && pthread_key_create(&background_key, NULL) != 0) return false;
  STORE_RELEASE(has_background_key, true);
  sigset_t before = block_all_signals();
  bool has_started = create(thread, stack_bytes);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return has_started;
}

// pthread_join() returns when the thread has stopped using its stack. The kernel counts it for a
// moment longer, and refuses unshare(CLONE_NEWUSER) meanwhile. The thread's processor-time clock
// can be read for just as long, so that is how we tell.
static bool is_gone(const SystemThread *thread) {
  int64_t return_time = LOAD_ACQUIRE(thread->return_time);
  if (!return_time) return false;
  int host_errno = errno;
  bool has_clock = clock_gettime(thread->clock, &(struct timespec){0}) == 0;
  errno = host_errno;
  return !has_clock || clock_nanoseconds() - return_time > LINGER_LIMIT_NANOSECONDS;
}

static void wait_until_gone(SystemThread *thread) {
  WITHOUT_CANCELLATION;
  sigset_t before = block_all_signals();
  if (thread->needs_join) pthread_join(thread->id, NULL);
  for (int looks = 0; !is_gone(thread); looks++) {
    if (looks < LOOKS_BEFORE_SLEEP) {
      sched_yield();
    } else {
      nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
    }
  }
  // The kernel drops the thread's id, which stops its clock, and then takes it off the list of
  // threads, all under one lock. This call takes the same lock, so on its return both are done.
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool system_thread_reap(SystemThread *thread, bool may_wait) {
  if (may_wait) {
    wait_until_gone(thread);
    return true;
  }
  return is_gone(thread) && (!thread->needs_join || pthread_tryjoin_np(thread->id, NULL) == 0);
}

void system_thread_detach(SystemThread *thread) {
  if (thread->needs_join) pthread_detach(thread->id);
  thread->needs_join = false;
}

void system_threads_close(void) {
  if (has_background_key) pthread_key_delete(background_key);
  STORE_RELEASE(has_background_key, false);
}

bool system_thread_is_first(void) { return syscall(SYS_gettid) == getpid(); }

SystemThread *system_thread_in_background(void) {
  return LOAD_ACQUIRE(has_background_key) ? pthread_getspecific(background_key) : NULL;
}

bool system_thread_must_give_up(const SystemThread *thread) {
  int64_t time = thread ? LOAD_RELAXED(thread->give_up_time) : 0;
  return time && clock_nanoseconds() >= time;
}

uint64_t system_thread_wait_count(void) {
  struct rusage usage = {0};
  getrusage(RUSAGE_THREAD, &usage);
  return (uint64_t)usage.ru_nvcsw;
}
