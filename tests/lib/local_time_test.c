// The inverse of localtime_r() must agree with mktime() wherever it answers.
#include "lib/local_time.h"

#include "support/host.h"

static int random_between(int least, int most) {
  return least + (int)(random() % (most - least + 1));
}

static void assert_agrees_in(const char *zone) {
  enum { TRIAL_COUNT = 5000 };
  setenv("TZ", zone, 1);
  tzset();
  int answered_count = 0;
  for (int trial = 0; trial < TRIAL_COUNT; trial++) {
    int stretch = trial % 4 ? 0 : 100;
    struct tm ours = {.tm_year = random_between(60 - 25 * stretch, 140 + 25 * stretch),
                      .tm_mon = random_between(-stretch, 11 + stretch),
                      .tm_mday = random_between(1 - stretch, 31 + stretch),
                      .tm_hour = random_between(-stretch, 23 + stretch),
                      .tm_min = random_between(-stretch, 59 + stretch),
                      .tm_sec = random_between(0, 60),
                      .tm_isdst = random_between(-2, 1)};
    struct tm theirs = ours;
    time_t moment;
    if (!local_time_invert(&ours, &moment)) {
      assert_memory_equal(&ours, &theirs, offsetof(struct tm, tm_isdst));
      continue;
    }
    answered_count++;
    assert_int_equal(moment, mktime(&theirs));
    assert_memory_equal(&ours, &theirs, offsetof(struct tm, tm_isdst) + sizeof(int));
  }
  assert_true(answered_count > TRIAL_COUNT / 2);
  unsetenv("TZ");
}

static void the_inverse_agrees_with_mktime(void **state) {
  (void)state;
  srandom(16);
  assert_agrees_in("UTC0");
  assert_agrees_in("CET-1CEST,M3.5.0,M10.5.0/3");
  assert_agrees_in("LHST-10:30LHDT-11,M10.1.0,M4.1.0");
  assert_agrees_in("HST10");
}

static void a_loop_seldom_calls_mktime_but_heeds_the_environment(void **state) {
  lua_State *L = *state;
  static const char noon[] = "return os.time { year = 2020, month = 1, day = 15 }";
  uint64_t before = host_counter("dates.by_mktime");
  for (int i = 0; i < 1000; i++, lua_settop(L, 0)) assert_runs(L, noon);
  assert_in_range(host_counter("dates.by_mktime") - before, 1, 500);
  setenv("TZ", "HST10", 1);
  assert_runs(L, noon);
  setenv("TZ", "UTC0", 1);
  assert_runs(L, noon);
  assert_int_equal(lua_tointeger(L, 1) - lua_tointeger(L, 2), 10 * 60 * 60);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_inverse_agrees_with_mktime),
      HOST_TEST(a_loop_seldom_calls_mktime_but_heeds_the_environment),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
