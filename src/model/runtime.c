// Starts the runtime on first use, and carries it safely across fork().
#include "model/runtime.h"

#include <stdlib.h>

#include "base/counters.h"
#include "base/hash.h"
#include "base/mapped_pool.h"
#include "base/memory.h"
#include "model/lookup_cache.h"
#include "model/remnants.h"
#include "model/unloading.h"
#include "platform/cancellation.h"
#include "platform/process.h"

Runtime runtime;

// One free entry, at which every probe starts and ends.
static const EmptyLookupCache empty_lookup_cache = {.bytes = {0}};

#define FIRST_LOCK ((RuntimeLock)0)

void runtime_ignore_forks(void) {
  runtime_lock(FIRST_LOCK);
  runtime.forks.are_ignored = true;
  runtime_unlock(FIRST_LOCK);
}

static void prepare_for_fork(void) {
  runtime_lock(FIRST_LOCK);
  if (runtime.forks.are_ignored) return runtime_unlock(FIRST_LOCK);
  for (int lock = FIRST_LOCK + 1; lock < LOCK_COUNT; lock++) runtime_lock((RuntimeLock)lock);
  runtime.forks.may_leave_threads = process_may_have_threads();
  threads_prepare_for_fork();
  mapped_pool_lock();
}

static void unlock_all(void) {
  mapped_pool_unlock();
  for (int lock = LOCK_COUNT; lock-- > 0;) runtime_unlock((RuntimeLock)lock);
}

static void continue_in_parent(void) {
  if (!runtime.forks.are_ignored) unlock_all();
}

static void continue_in_child(void) {
  if (runtime.forks.are_ignored) return;
  WITHOUT_CANCELLATION;
  // The thread that forked is in a C function. Any that was reading is gone, and will not answer.
  for (Reader *reader = runtime.sharing.readers; reader; reader = reader->next) {
    reader->isolate->is_reading = false;
  }
  remnants_continue_in_child();
  // Nothing promises that a child inherits what process_prepare_fence() did.
  runtime.sharing.can_interrupt = false;
  runtime.fork_depth++;
  runtime.forks.may_have_lost_threads |= runtime.forks.may_leave_threads;
  unlock_all();
  threads_continue_in_child();
  upper_layers.continue_in_child();
}

// The newer a handler is, the sooner it runs before fork() and the later after it. So ours must be
// older than the host's, which may run Lua or wait for a thread that does. They must be newer than
// those of a replacement for malloc(), which we call under our locks, and which registers them when
// it is first used.
//
// The dynamic linker is asked now as well, since the first state may open in the child of a fork()
// that has left the linker's lock held.
static void join_process(void) {
  for (int lock = 0; lock < LOCK_COUNT; lock++) pthread_mutex_init(&runtime.locks[lock], NULL);
  void *volatile first_use = malloc(1);
  free(first_use);
  pthread_atfork(prepare_for_fork, continue_in_parent, continue_in_child);
  runtime.unloading.image = loaded_image_at((uintptr_t)&runtime);
  runtime.threads.thread_local_bytes = loaded_images_thread_local_bytes();
}

// Another constructor may still come first and open a state, so runtime_start() calls this too.
__attribute__((constructor(OUTERMOST_PRIORITY))) static void join_process_once(void) {
  pthread_once(&runtime.joined_process, join_process);
}

// The caller holds LOCK_START.
static void read_environment(void) {
  OptionSource *source = &runtime.option_source;
  if (source->has_read_environment || runtime.command.has_set_options) return;
  source->has_read_environment = true;
  source->faults = option_faults_apply_environment(&runtime.options);
  STORE_RELAXED(source->owes_warning, source->faults.message[0] != 0);
}

OptionStatus runtime_set_option(const char *word) {
  join_process_once();
  runtime_lock(LOCK_START);
  read_environment();
  OptionStatus status = OPTION_TOO_LATE;
  if (!runtime.option_source.is_fixed) status = options_apply(&runtime.options, word, strlen(word));
  runtime_unlock(LOCK_START);
  return status;
}

static void fix_options(void) {
  runtime_lock(LOCK_START);
  read_environment();
  runtime.option_source.is_fixed = true;
  runtime_unlock(LOCK_START);
  // The client of a compile server calls the resolver, where it cannot be stopped.
  if (*runtime.options.jit_server.address) unloading_forbid();
}

// The part of starting that cannot fail, and must not be repeated. It runs under LOCK_START, which
// fork() waits for. On musl, a child that was forked during a pthread_once() would wait for ever.
static void prepare(void) {
  unloading_prepare();
  if (runtime.options.process_memory_limit_bytes) {
    memory_set_limit(runtime.options.process_memory_limit_bytes);
  }
  if (runtime.options.stats) atexit(counters_print);
  if (runtime.options.perf_map || *runtime.options.jitdump || runtime.options.gdb)
    OR_RELAXED(runtime.observers, OBSERVER_NATIVE_TOOL);
  runtime.hash_seed = hash_bytes(process_random_bytes(), PROCESS_RANDOM_BYTES, 0);
  runtime.key_hash_seed = hash_bytes(process_random_bytes(), PROCESS_RANDOM_BYTES, 1) | 1;
  runtime.empty_lookup_cache = &empty_lookup_cache.cache;
}

static bool intern(String **atom, const char *text) {
  return (*atom = atom_intern_permanently(text, strlen(text)));
}

static bool intern_all(String **atoms, const char *const *texts, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!intern(&atoms[i], texts[i])) return false;
  }
  return true;
}

// After a failure this can run again, and finds the atoms that it made before.
static bool make_atoms(void) {
#define AS_NAME(id, name) name,
  static const char *const events[] = {EVENTS(AS_NAME)};
  static const char *const results[] = {RESULT_TEXTS(AS_NAME)};
#undef AS_NAME
  static const char *const types[LUA_NUMTYPES] = {
      "nil", "boolean", "userdata", "number", "string", "table", "function", "userdata", "thread"};
  if (!intern_all(runtime.strings.events, events, EVENT_COUNT)) return false;
  if (!intern_all(runtime.strings.type_names, types, LUA_NUMTYPES)) return false;
  if (!intern_all(runtime.strings.results, results, RESULT_TEXT_COUNT)) return false;
  for (size_t code = 0; code < COUNT_OF(runtime.strings.single_bytes); code++) {
    char byte = (char)code;
    if (!(runtime.strings.single_bytes[code] = atom_intern_permanently(&byte, 1))) return false;
  }
  return intern(&runtime.strings.empty, "") &&
         intern(&runtime.strings.out_of_memory, "not enough memory") &&
         intern(&runtime.strings.over_memory_limit, "not enough memory: memory limit reached") &&
         intern(&runtime.strings.out_of_time, "time limit exceeded") &&
         intern(&runtime.strings.out_of_cpu, "CPU limit exceeded") &&
         intern(&runtime.strings.interrupted, "interrupted");
}

bool runtime_start(void) {
  if (LIKELY(LOAD_ACQUIRE(runtime.is_started))) return true;
  if (runtime.unloading.has_ended) return false;
  join_process_once();
  fix_options();
  runtime_lock(LOCK_START);
  if (!runtime.unloading.is_prepared) prepare();
  bool is_started = runtime.is_started || (atoms_start() && make_atoms() && shapes_start());
  STORE_RELEASE(runtime.is_started, is_started);
  runtime_unlock(LOCK_START);
  return is_started;
}
