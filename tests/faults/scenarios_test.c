// The columns are isolate memory, process memory, mappings and threads.
#include "faults/scenario.h"

// Small pages, and each block from the host: far more of the heap's allocations become requests.
#define FINE_GRAINED "--stress=gc"

int main(void) {
  const struct CMUnitTest interpreted[] = {
      SCENARIO_TEST(opening, .target = FIRST_OPENING, .expected = {CAN_FAIL, CAN_FAIL}),
      SCENARIO_TEST(loading, FINE_GRAINED, .expected = {CAN_FAIL, CAN_FAIL}),
      SCENARIO_TEST(code_data, FINE_GRAINED, .expected = {CAN_FAIL, CAN_FAIL}),
      SCENARIO_TEST(merging, .expected = {NOT_TRIED, CAN_FAIL}),
      SCENARIO_TEST(background_loading, FINE_GRAINED,
                    .expected = {CAN_FAIL, CAN_FAIL, NOT_TRIED, CARRIES_ON}),
      SCENARIO_TEST(running, FINE_GRAINED, .expected = {CAN_FAIL, CAN_FAIL}),
      SCENARIO_TEST(publishing, .expected = {NOT_TRIED, CAN_FAIL}),
      SCENARIO_TEST(patching, .expected = {NOT_TRIED, CAN_FAIL}),
      SCENARIO_TEST(caching_shared_lookups, .expected = {NOT_TRIED, CARRIES_ON}),
      SCENARIO_TEST(sending, FINE_GRAINED, .expected = {CAN_FAIL, CAN_FAIL}),
      SCENARIO_TEST(using_buffers, FINE_GRAINED, .expected = {CAN_FAIL, CAN_FAIL}),
      SCENARIO_TEST(selecting, FINE_GRAINED, .expected = {CAN_FAIL, CAN_FAIL}),
      SCENARIO_TEST(spawning_with_modules, FINE_GRAINED, .expected = {CAN_FAIL, CAN_FAIL}),
      SCENARIO_TEST(spawning, .expected = {CAN_FAIL, CAN_FAIL, NOT_TRIED, CAN_FAIL}),
      SCENARIO_TEST(spawning_from_a_snapshot, .expected = {CAN_FAIL, CAN_FAIL},
                    .counter = "snapshots.states"),
      SCENARIO_TEST(limiting_time, .expected = {[FAULT_THREAD] = CAN_FAIL},
                    .counter = "limits.time"),
      SCENARIO_TEST(limiting_cpu, .expected = {[FAULT_THREAD] = CAN_FAIL}, .counter = "limits.cpu"),
      SCENARIO_TEST(accounting, FINE_GRAINED, .expected = {CAN_FAIL}),
      SCENARIO_TEST(writing_heap_snapshots, FINE_GRAINED, .expected = {NOT_TRIED, CAN_FAIL}),
      SCENARIO_TEST(using_c_data, FINE_GRAINED, .expected = {CAN_FAIL}),
      SCENARIO_TEST(declaring_and_calling_c, FINE_GRAINED,
                    .expected = {CAN_FAIL, NOT_TRIED, CAN_FAIL}),
      SCENARIO_TEST(opening, "--coverage=/dev/null", FIRST_OPENING, {NOT_TRIED, CAN_FAIL},
                    MEMORY_SCRATCH),
      SCENARIO_TEST(covering, "--coverage=/dev/null", .expected = {NOT_TRIED, CAN_FAIL},
                    .kept_kind = MEMORY_SCRATCH, .counter = "coverage.texts"),
      SCENARIO_TEST(opening, "--profile", OPENING, {NOT_TRIED, CAN_FAIL}, MEMORY_SCRATCH),
      SCENARIO_TEST(opening, "--profile", FIRST_OPENING, {[FAULT_THREAD] = CARRIES_ON},
                    MEMORY_SCRATCH),
  };
  const struct CMUnitTest compiled[] = {
      SCENARIO_TEST(compiling, .expected = {NOT_TRIED, CARRIES_ON, CARRIES_ON},
                    .counter = "jit.compiled"),
      SCENARIO_TEST(compiling_in_background, "--jit=on",
                    .expected = {NOT_TRIED, CARRIES_ON, CARRIES_ON, CARRIES_ON}),
      SCENARIO_TEST(leaving_machine_code, .expected = {CAN_FAIL}, .counter = "jit.objects_removed"),
      SCENARIO_TEST(running, .expected = {CAN_FAIL}, .counter = "jit.compiled"),
  };
  return host_is_eager()
             ? cmocka_run_group_tests(compiled, NULL, NULL)
             : cmocka_run_group_tests(interpreted, trial_folder_enter, trial_folder_remove);
}
