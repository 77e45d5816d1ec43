// soak_threads_test [SECONDS [SEED]]: threads create, load, run, share, patch, flush, fork and
// close isolates at random, first without archives and then with them. A seed fixes what each
// thread tries, but not how the threads interleave.
#include <inttypes.h>
#include <malloc.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/memory.h"
#include "model/runtime.h"
#include "model/table.h"
#include "soak/archives.h"
#include "soak/shared_check.h"
#include "soak/worker.h"

enum { WORKER_COUNT = 3, SHORT_PERIOD_STEPS = 100, PERIOD_COUNT = 10 };

static int seconds;  // of the run with archives; 0 for a short one
static uint64_t seed = 1;

static double resident_megabytes(void) {
  FILE *file = fopen("/proc/self/statm", "r");
  long pages = 0;
  assert_true(file && fscanf(file, "%*d %ld", &pages) == 1 && fclose(file) == 0);
  return (double)(pages * sysconf(_SC_PAGESIZE)) / (1 << 20);
}

static long steps_of(Worker *workers) {
  long step_count = 0;
  for (int i = 0; i < WORKER_COUNT; i++) step_count += LOAD_RELAXED(workers[i].step_count);
  return step_count;
}

static void wait_for_short_period(Worker *workers) {
  for (long end = steps_of(workers) + SHORT_PERIOD_STEPS; steps_of(workers) < end;) usleep(1000);
}

// Returns the mean of resident memory, in megabytes.
static double watch_period(Worker *workers, int period) {
  double resident = 0, allocated = 0;  // the second tells a leak from fragmentation
  for (int sample = 0; sample < seconds; sample++) {
    usleep(1000000 / PERIOD_COUNT);
    resident += resident_megabytes() / seconds;
#ifdef __GLIBC__  // musl does not tell
    allocated += (double)mallinfo2().uordblks / (1 << 20) / seconds;
#endif
  }
  print_message("%3d%%: %9ld steps, %6.1f MB resident, %6.1f MB allocated\n",
                100 * (period + 1) / PERIOD_COUNT, steps_of(workers), resident, allocated);
  return resident;
}

static void start_workers(Worker *workers) {
  for (int i = 0; i < WORKER_COUNT; i++) {
    workers[i] = (Worker){.seed = seed * WORKER_COUNT + i};
    assert_int_equal(pthread_create(&workers[i].thread, NULL, worker_run, &workers[i]), 0);
  }
  seed++;
}

static void stop_workers(Worker *workers) {
  Worker total = {0};
  for (int i = 0; i < WORKER_COUNT; i++) STORE_RELAXED(workers[i].must_stop, true);
  for (int i = 0; i < WORKER_COUNT; i++) {
    pthread_join(workers[i].thread, NULL);
    total.isolate_count += workers[i].isolate_count;
    total.fork_count += workers[i].fork_count;
    total.check_count += workers[i].check_count;
  }
  print_message("%ld isolates, %ld forks, %ld trees checked\n", total.isolate_count,
                total.fork_count, total.check_count);
  assert_true(total.isolate_count > 10 && total.fork_count > 0 && total.check_count > 10);
}

// ---- What a run must have done ----

static const Counter counters_of_every_run[] = {
    COUNTER_CACHE_HITS,        COUNTER_CACHE_BACKGROUND, COUNTER_CACHE_DATA_READ,
    COUNTER_CACHE_FLUSHED,     COUNTER_SHARED_PATCHES,   COUNTER_SHARED_FREED,
    COUNTER_GC_MINOR,          COUNTER_LIMITS_TIME,      COUNTER_ATOMS_FREED,
    COUNTER_LIMITS_INTERRUPTS, COUNTER_SHAPES_FREED,     COUNTER_STRINGS_EXPORTED};

static uint64_t counted_before[COUNTER_COUNT];

static void start_counting(void) {
  for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
    counted_before[counter] = host_counter(counter_name(counter));
  }
}

static uint64_t counted(Counter counter) {
  return host_counter(counter_name(counter)) - counted_before[counter];
}

static void assert_counted(Counter counter) {
  print_message("%s: %" PRIu64 "\n", counter_name(counter), counted(counter));
  assert_true(counted(counter) > 0);
}

static uint32_t next_new_id(InternedKind kind) {
  RuntimeLock lock = kind == INTERNED_ATOM ? LOCK_ATOMS : LOCK_SHAPES;
  runtime_lock(lock);
  uint32_t id = runtime.interned[kind].next_new_id;
  runtime_unlock(lock);
  return id;
}

// Runs the workers for as long as `watch` does. More atoms and shapes must have been made than new
// ids were given out, so the others had the ids of freed ones.
static void run_workers(void (*watch)(Worker *workers)) {
  uint32_t atom_id = next_new_id(INTERNED_ATOM), shape_id = next_new_id(INTERNED_SHAPE);
  Worker workers[WORKER_COUNT];
  start_counting();
  start_workers(workers);
  watch(workers);
  stop_workers(workers);
  for (size_t i = 0; i < COUNT_OF(counters_of_every_run); i++) {
    assert_counted(counters_of_every_run[i]);
  }
  assert_true(counted(COUNTER_ATOMS_MADE) > next_new_id(INTERNED_ATOM) - atom_id);
  assert_true(counted(COUNTER_SHAPES_MADE) > next_new_id(INTERNED_SHAPE) - shape_id);
  if (host_is_eager()) assert_counted(COUNTER_JIT_DEOPTS);
  if (runtime.options.jit != JIT_OFF) {
    assert_true(counted(COUNTER_JIT_COMPILED) + counted(COUNTER_JIT_REMOTE) > 0);
  }
}

static void withdraw_published(void) {
  lua_State *L = host_open();
  assert_runs(L,
              "for i = 1, 3 do require('apolune').publish('tree' .. i, nil) "
              "require('apolune').publish('record' .. i, nil) end");
  lua_close(L);
}

// Isolates and loads that were dropped run on, and free what they have as they end.
static void assert_falls_to(MemoryKind kind, size_t limit_bytes) {
  for (int wait = 0; wait < 3000 && memory_in_use_bytes(kind) > limit_bytes; wait++) {
    host_empty_cache();
    usleep(10000);
  }
  if (memory_in_use_bytes(kind) > limit_bytes) {
    fail_msg("%s is %zu", counter_name((Counter)kind), memory_in_use_bytes(kind));
  }
}

// An archive remembers the files of its heap, once they are some seconds old.
static size_t stamps_bytes(void) {
  size_t bytes = 0;
  runtime_lock(LOCK_ARCHIVES);
  for (const Archive *archive = runtime.archives.list; archive; archive = archive->next) {
    bytes += archive->stamps.capacity_bytes;
  }
  runtime_unlock(LOCK_ARCHIVES);
  return bytes;
}

static void assert_all_is_freed_but(size_t script_bytes) {
  withdraw_published();
  assert_falls_to(MEMORY_SHARED, 0);
  host_empty_cache();
  assert_falls_to(MEMORY_SCRIPTS, script_bytes);
  // A session with a compile server keeps an arena until it ends.
  if (!host_counter("remote.sessions")) assert_falls_to(MEMORY_SCRATCH, stamps_bytes());
}

// ---- The runs ----

static void watch_briefly(Worker *workers) {
  for (int period = 0; period < PERIOD_COUNT; period++) wait_for_short_period(workers);
}

static void threads_do_everything_at_once(void **state) {
  (void)state;
  run_workers(watch_briefly);
  assert_all_is_freed_but(0);
}

static bool is_memory_flat = true;

// The archives are opened while the names in them are being made and freed. A module's warm code is
// linked only once, so each period lets the workers have a few more of those modules.
static void watch_with_archives(Worker *workers) {
  double megabytes[PERIOD_COUNT] = {0};
  wait_for_short_period(workers);
  soak_archives_open();
  for (int period = 0; period < PERIOD_COUNT; period++) {
    for (int i = 0; i < WORKER_COUNT; i++) {
      STORE_RELEASE(workers[i].warm_count, WARM_MODULE_COUNT * (period + 1) / PERIOD_COUNT);
    }
    if (seconds) megabytes[period] = watch_period(workers, period);
    wait_for_short_period(workers);
  }
  if (!seconds) return;
  is_memory_flat = megabytes[PERIOD_COUNT - 1] <= 1.1 * megabytes[PERIOD_COUNT / 2 - 1];
  print_message("resident memory %s\n", is_memory_flat ? "stayed flat" : "GREW");
}

static void threads_do_everything_with_archives(void **state) {
  (void)state;
  // An archive keeps the script of its heap, and those that have warm code.
  enum { KEPT_COUNT = 1 + WARM_MODULE_COUNT, KEPT_BYTES_EACH = 4 << 10 };
  soak_archives_create();
  run_workers(watch_with_archives);
  assert_counted(COUNTER_ARCHIVE_LOADED);
  assert_counted(COUNTER_ARCHIVE_FUNCTIONS);
  assert_counted(COUNTER_ARCHIVE_HEAPS);
  if (runtime.options.jit != JIT_OFF) assert_counted(COUNTER_JIT_ARCHIVED);
  assert_false(counted(COUNTER_ARCHIVE_STALE) + counted(COUNTER_ARCHIVE_STALE_HEAPS));
  assert_all_is_freed_but((size_t)KEPT_COUNT * KEPT_BYTES_EACH);
  soak_archives_remove();
  // A sanitizer's own memory grows with the threads that it has seen.
#ifdef NDEBUG
  assert_true(is_memory_flat);
#endif
}

static void the_checker_finds_a_pointer_into_an_isolate(void **state) {
  (void)state;
  lua_State *L = tracked_open(), *other = tracked_open();
  assert_runs(L, "return {}, require('apolune').publish('planted', { { {} } })");
  apolune_shared(other, "planted");
  assert_null(shared_check(L, tracked_owns));
  Payload *cell = ((const Table *)lua_topointer(L, 2))->array[0].table->array, sound = *cell;
  cell->table = (Table *)lua_topointer(L, 1);
  assert_string_equal(shared_check(L, tracked_owns),
                      "a shared reference to an object of this isolate");
  assert_string_equal(shared_check(other, tracked_owns),
                      "a shared reference to an object of some isolate");
  *cell = sound;
  assert_runs(L, "require('apolune').publish('planted', nil)");
  tracked_close(L);
  tracked_close(other);
}

int main(int word_count, char **words) {
  if (word_count > 1) seconds = atoi(words[1]);
  if (word_count > 2) seed = strtoull(words[2], NULL, 10);
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_checker_finds_a_pointer_into_an_isolate),
                                     cmocka_unit_test(threads_do_everything_at_once),
                                     cmocka_unit_test(threads_do_everything_with_archives)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
