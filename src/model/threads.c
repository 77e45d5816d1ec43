#include "model/threads.h"

#include "base/counters.h"
#include "base/memory.h"
#include "model/runtime.h"
#include "model/unloading.h"
#include "platform/futex.h"
#include "platform/system_thread.h"

enum {
  MILLISECOND = 1000 * 1000,
  IDLE_NANOSECONDS = 1000 * MILLISECOND,
  REFUSAL_PAUSE_NANOSECONDS = 100 * MILLISECOND,
  // Now and then a service's thread starts with no delay, and has a *grace*: it may work on for
  // that long when it is dismissed. So code that outlives states is compiled in the end, however
  // briefly each one lives. A compile server needs time for a handshake and a round trip.
  GRACE_NANOSECONDS = MILLISECOND,
  SERVER_GRACE_NANOSECONDS = 20 * MILLISECOND,
  GRACES_BETWEEN_PROMPT_STARTS = 100,
  // Nothing can interrupt the lookup of a compile server's name, so nobody waits longer for it.
  // Such a thread is reaped later, and model/unloading.c keeps its code loaded.
  SERVER_PATIENCE_NANOSECONDS = 500 * MILLISECOND,
  EXIT_PATIENCE_SECONDS = 2,
};

typedef struct ListedThread {
  SystemThread system;  // its `give_up_time` is set when it is dismissed
  struct ListedThread *next;
  int64_t grace_nanoseconds;
  bool is_awaited;    // by someone who has made the last release
  bool has_finished;  // it will take no more locks; atomic

  // Of a background thread.
  Service *service;     // under its lock, and NULL once the thread has left it
  bool is_waiting;      // for a call; under that lock too
  uint32_t wake_count;  // a futex word; atomic

  // Of a spawned isolate's thread.
  void (*run)(void *argument);
  void *argument;
} ListedThread;

static Threads *const threads = &runtime.threads;

static ListedThread *listed(SystemThread *system) {
  return CONTAINER_OF(system, ListedThread, system);
}

static bool uses_server(void) { return *runtime.options.jit_server.address; }

static bool is_dismissed(const ListedThread *thread) {
  return LOAD_RELAXED(thread->system.give_up_time) != 0;
}

static void advance(uint32_t *word) {
  ADD_RELEASE(*word, 1);
  futex_wake(word);
}

// ---- The list. The caller holds LOCK_THREADS. ----

static void remove_thread(ListedThread **link) {
  ListedThread *thread = *link;
  *link = thread->next;
  memory_free(MEMORY_SCRATCH, thread, sizeof *thread);
}

// The caller can be one that has finished: the last thread of a process runs its exit handlers.
static void reap_finished(bool may_wait) {
  for (ListedThread **link = &threads->list, *thread; (thread = *link);) {
    if (LOAD_ACQUIRE(thread->has_finished) && !system_thread_is_caller(&thread->system) &&
        system_thread_reap(&thread->system, may_wait && thread->is_awaited)) {
      remove_thread(link);
    } else {
      link = &thread->next;
    }
  }
}

static ListedThread *start_thread(const ListedThread *described, size_t stack_bytes) {
  reap_finished(false);
  ListedThread *thread = memory_allocate(MEMORY_SCRATCH, sizeof *thread);
  if (!thread) return NULL;
  *thread = *described;
  thread->next = threads->list;
  threads->list = thread;
  if (system_thread_start(&thread->system, stack_bytes)) return thread;
  remove_thread(&threads->list);
  return NULL;
}

// The last thing that each thread does. It needs no lock.
static void finish(ListedThread *thread) {
  STORE_RELEASE(thread->has_finished, true);
  advance(&threads->finished_count);
}

// ---- Services ----

static void leave_service(ListedThread *thread) {
  Service *service = thread->service;
  service->thread = NULL;
  thread->service = NULL;
  service_report_progress(service);
  service->kind->withdraw(service);
  counter_increment(COUNTER_THREADS_ENDED);
}

static void run_service(SystemThread *system) {
  ListedThread *thread = listed(system);
  const ServiceKind *kind = thread->service->kind;
  pthread_mutex_lock(kind->lock);
  kind->serve(thread->service);
  leave_service(thread);
  pthread_mutex_unlock(kind->lock);
  finish(thread);
}

static bool has_waited_enough(Service *service, int64_t now) {
  uint32_t generation = LOAD_RELAXED(threads->generation);
  if (service->wanted_generation != generation) {
    service->wanted_generation = generation;
    service->wanted_since = now;
  }
  return now - service->wanted_since >= service->kind->restart_delay_nanoseconds;
}

static ServiceAnswer start_service(Service *service) {
  if (runtime.options.no_threads) return SERVICE_IS_REFUSED;
  int64_t now = clock_nanoseconds();
  if (now < service->refused_until) return SERVICE_IS_REFUSED;
  bool is_prompt = now >= service->next_prompt_start;
  if (!is_prompt && !has_waited_enough(service, now)) return SERVICE_IS_DELAYED;

  int64_t grace = uses_server() ? SERVER_GRACE_NANOSECONDS : GRACE_NANOSECONDS;
  runtime_lock(LOCK_THREADS);
  // Most processes close their last state once, just before they exit, and have no use for grace.
  ListedThread described = {
      .system = {.run = run_service, .is_background = true},
      .grace_nanoseconds = is_prompt && LOAD_RELAXED(threads->generation) ? grace : 0,
      .service = service};
  if (threads_are_held(threads)) {
    service->thread = start_thread(&described, SERVICE_STACK_BYTES + threads->thread_local_bytes);
    if (!service->thread) service->refused_until = now + REFUSAL_PAUSE_NANOSECONDS;
  }
  runtime_unlock(LOCK_THREADS);
  if (!service->thread) return SERVICE_IS_REFUSED;
  if (is_prompt) service->next_prompt_start = now + GRACES_BETWEEN_PROMPT_STARTS * grace;
  counter_increment(COUNTER_THREADS_STARTED);
  return SERVICE_HAS_THREAD;
}

ServiceAnswer service_call(Service *service) {
  ListedThread *thread = service->thread;
  if (!thread) return start_service(service);
  if (thread->is_waiting) advance(&thread->wake_count);
  thread->is_waiting = false;
  return SERVICE_HAS_THREAD;
}

void service_wait_for_progress(Service *service) {
  uint32_t seen = LOAD_RELAXED(service->progress);
  service->is_watched = true;
  pthread_mutex_unlock(service->kind->lock);
  futex_wait(&service->progress, seen, INT64_MAX);
  pthread_mutex_lock(service->kind->lock);
}

void service_report_progress(Service *service) {
  if (service->is_watched) advance(&service->progress);
  service->is_watched = false;
}

// A dismissal sets `give_up_time` and then advances `wake_count`, so one of the two is seen here.
bool service_sleep(Service *service, int64_t nanoseconds) {
  ListedThread *thread = service->thread;
  uint32_t seen = LOAD_ACQUIRE(thread->wake_count);
  if (is_dismissed(thread)) return false;
  int64_t deadline = clock_nanoseconds() + nanoseconds;
  pthread_mutex_unlock(service->kind->lock);
  do {
    futex_wait(&thread->wake_count, seen, deadline);
  } while (LOAD_ACQUIRE(thread->wake_count) == seen && clock_nanoseconds() < deadline);
  pthread_mutex_lock(service->kind->lock);
  return !is_dismissed(thread);
}

bool service_wait_for_call(Service *service) {
  service->thread->is_waiting = true;
  return service_sleep(service, IDLE_NANOSECONDS) && !service->thread->is_waiting;
}

bool service_doze(Service *service, int64_t nanoseconds) {
  service->thread->is_waiting = true;
  bool goes_on = service_sleep(service, nanoseconds);
  service->thread->is_waiting = false;
  return goes_on;
}

bool service_is_dismissed(const Service *service) { return is_dismissed(service->thread); }

bool service_must_give_up(void) {
  return system_thread_must_give_up(system_thread_in_background());
}

// ---- Ending them all. The caller holds LOCK_THREADS. ----

static bool is_caller_listed(void) {
  const ListedThread *thread = threads->list;
  while (thread && !system_thread_is_caller(&thread->system)) thread = thread->next;
  return thread != NULL;
}

static void dismiss_all(void) {
  int64_t now = clock_nanoseconds();
  for (ListedThread *thread = threads->list; thread; thread = thread->next) {
    // With no hold left, a spawned isolate's thread is about to finish by itself.
    thread->is_awaited |= thread->system.is_background || !threads_are_held(threads);
    if (!thread->system.is_background || is_dismissed(thread)) continue;
    STORE_RELAXED(thread->system.give_up_time, now + thread->grace_nanoseconds);
    advance(&thread->wake_count);
  }
}

// The time until which some awaited thread is worth waiting for, or 0. Spawned isolates do not
// wait for one another, since two of them could each have made a last release.
static int64_t end_of_patience(bool is_spawned) {
  int64_t latest = 0;
  for (const ListedThread *thread = threads->list; thread; thread = thread->next) {
    if (!thread->is_awaited || LOAD_ACQUIRE(thread->has_finished)) continue;
    if (!thread->system.is_background) {
      if (!is_spawned) return INT64_MAX;
    } else if (uses_server()) {
      int64_t give_up_time = LOAD_RELAXED(thread->system.give_up_time);
      latest = MAXIMUM(latest, give_up_time + SERVER_PATIENCE_NANOSECONDS);
    } else {
      return INT64_MAX;
    }
  }
  return latest;
}

// The lock is given up while waiting, so states may open and start threads meanwhile, and the
// process may fork. Those threads are not awaited.
static void end_all(void) {
  dismiss_all();
  bool is_spawned = is_caller_listed();
  for (;;) {
    uint32_t seen = LOAD_ACQUIRE(threads->finished_count);
    int64_t deadline = end_of_patience(is_spawned);
    if (clock_nanoseconds() >= deadline) break;
    runtime_unlock(LOCK_THREADS);
    futex_wait(&threads->finished_count, seen, deadline);
    runtime_lock(LOCK_THREADS);
  }
  reap_finished(true);
  memory_free_deferred();
}

// ---- Holds ----

void threads_hold(void) { ADD_RELAXED(threads->hold_count, 1); }

bool threads_release(void) {
  if (SUBTRACT_ACQ_REL(threads->hold_count, 1) != 0) return false;
  runtime_lock(LOCK_THREADS);
  ADD_RELAXED(threads->generation, 1);
  if (threads->list && !threads_are_held(threads)) end_all();
  bool is_alone = !threads->list && !threads_are_held(threads);
  runtime_unlock(LOCK_THREADS);
  return is_alone;
}

// ---- Spawned isolates ----

static void run_spawned(SystemThread *system) {
  ListedThread *thread = listed(system);
  thread->run(thread->argument);
  finish(thread);
}

bool threads_spawn(void (*run)(void *argument), void *argument) {
  unloading_forbid();
  threads_hold();
  runtime_lock(LOCK_THREADS);
  ListedThread described = {.system.run = run_spawned, .run = run, .argument = argument};
  bool has_started =
      start_thread(&described, SPAWNED_STACK_BYTES + threads->thread_local_bytes) != NULL;
  runtime_unlock(LOCK_THREADS);
  if (!has_started) threads_release();
  return has_started;
}

// ---- The process ----

// The child could never join a thread that has ended.
void threads_prepare_for_fork(void) { reap_finished(false); }

void threads_continue_in_child(void) {
  for (ListedThread **link = &threads->list, *thread; (thread = *link);) {
    if (system_thread_is_caller(&thread->system)) {
      link = &thread->next;
      continue;
    }
    if (thread->service) {
      thread->service->next_prompt_start = 0;
      leave_service(thread);
    }
    remove_thread(link);
  }
}

void threads_end_before_unloading(void) {
  runtime_lock(LOCK_THREADS);
  end_all();
  runtime_unlock(LOCK_THREADS);
}

// A spawned isolate that has made the last release may hold the lock, and soon lets go. But exit()
// may also have been called by a signal handler that interrupted the holder, so the wait has an
// end.
void threads_detach_at_exit(void) {
  struct timespec deadline = {.tv_sec = time(NULL) + EXIT_PATIENCE_SECONDS};
  if (pthread_mutex_timedlock(&runtime.locks[LOCK_THREADS], &deadline) != 0) return;
  for (ListedThread *thread = threads->list; thread; thread = thread->next) {
    system_thread_detach(&thread->system);
  }
  runtime_unlock(LOCK_THREADS);
}
