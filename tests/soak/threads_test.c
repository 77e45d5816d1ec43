// soak_threads_test [SECONDS [SEED]]: threads create, load, run, share, patch, flush, fork and
// close isolates at random. A seed fixes what each thread tries, but not how the threads
// interleave.
#include <malloc.h>
#include <unistd.h>

#include "base/memory.h"
#include "model/table.h"
#include "soak/shared_check.h"
#include "soak/worker.h"

enum { WORKER_COUNT = 3, SHORT_RUN_STEPS = 500, PERIOD_COUNT = 10 };

static int seconds;  // 0 for a short run
static uint64_t seed = 1;

static double resident_megabytes(void) {
  FILE *file = fopen("/proc/self/statm", "r");
  long pages = 0;
  assert_true(file && fscanf(file, "%*d %ld", &pages) == 1 && fclose(file) == 0);
  return (double)(pages * sysconf(_SC_PAGESIZE)) / (1 << 20);
}

// Whether the last tenth of the run used at most a tenth more memory than the fifth did, on
// average.
static bool watch_memory(Worker *workers) {
  double means[PERIOD_COUNT] = {0};
  for (int period = 0; period < PERIOD_COUNT; period++) {
    double allocated_megabytes = 0;  // tells a leak from fragmentation
    for (int sample = 0; sample < seconds; sample++) {
      usleep(1000000 / PERIOD_COUNT);
      means[period] += resident_megabytes() / seconds;
      allocated_megabytes += (double)mallinfo2().uordblks / (1 << 20) / seconds;
    }
    long step_count = 0;
    for (int i = 0; i < WORKER_COUNT; i++) step_count += LOAD_RELAXED(workers[i].step_count);
    print_message("%3d%%: %9ld steps, %6.1f MB resident, %6.1f MB allocated\n",
                  100 * (period + 1) / PERIOD_COUNT, step_count, means[period],
                  allocated_megabytes);
  }
  for (int i = 0; i < WORKER_COUNT; i++) STORE_RELAXED(workers[i].must_stop, true);
  bool is_flat = means[PERIOD_COUNT - 1] <= 1.1 * means[PERIOD_COUNT / 2 - 1];
  print_message("resident memory %s\n", is_flat ? "stayed flat" : "GREW");
  return is_flat;
}

// Isolates and loads that were dropped run on, and free what they have as they end.
static void assert_all_is_freed(void) {
  static const MemoryKind kinds[] = {MEMORY_SHARED, MEMORY_SCRIPTS, MEMORY_SCRATCH};
  lua_State *L = host_open();
  assert_runs(L,
              "for i = 1, 3 do require('apolune').publish('tree' .. i, nil) "
              "require('apolune').publish('record' .. i, nil) end");
  lua_close(L);
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    // A session with a compile server keeps an arena until it ends.
    if (kinds[i] == MEMORY_SCRATCH && host_counter("remote.sessions")) continue;
    for (int wait = 0; wait < 3000 && memory_in_use_bytes(kinds[i]); wait++) {
      host_empty_cache();
      usleep(10000);
    }
    if (memory_in_use_bytes(kinds[i])) {
      fail_msg("%s is %zu", counter_name((Counter)kinds[i]), memory_in_use_bytes(kinds[i]));
    }
  }
}

static void threads_do_everything_at_once(void **state) {
  (void)state;
  Worker workers[WORKER_COUNT], total = {0};
  for (int i = 0; i < WORKER_COUNT; i++) {
    workers[i] =
        (Worker){.seed = seed * WORKER_COUNT + i, .step_limit = seconds ? 0 : SHORT_RUN_STEPS};
    assert_int_equal(pthread_create(&workers[i].thread, NULL, worker_run, &workers[i]), 0);
  }
  bool is_flat = !seconds || watch_memory(workers);
  for (int i = 0; i < WORKER_COUNT; i++) {
    pthread_join(workers[i].thread, NULL);
    total.isolate_count += workers[i].isolate_count;
    total.fork_count += workers[i].fork_count;
    total.check_count += workers[i].check_count;
  }
  print_message("%ld isolates, %ld forks, %ld trees checked\n", total.isolate_count,
                total.fork_count, total.check_count);
  assert_true(total.isolate_count > 10 && total.fork_count > 0 && total.check_count > 10);
  static const char *const counters[] = {"cache.hits",    "cache.background", "cache.data_read",
                                         "cache.flushed", "shared.patches",   "shared.freed",
                                         "gc.minor",      "limits.time",      "limits.interrupts"};
  for (size_t i = 0; i < COUNT_OF(counters); i++) assert_true(host_counter(counters[i]) > 0);
  if (host_is_eager()) assert_true(host_compiled_count() && host_counter("jit.deopts"));
  assert_all_is_freed();
  // A sanitizer's own memory grows with the threads that it has seen.
#ifdef NDEBUG
  assert_true(is_flat);
#endif
  (void)is_flat;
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
                                     cmocka_unit_test(threads_do_everything_at_once)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
