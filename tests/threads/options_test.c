// Options from C and from APOLUNE_OPTIONS, and what each needs of threads. Options are fixed by the
// first state, so every test has a process of its own.
#include <pthread.h>

#include "base/counters.h"
#include "base/option_faults.h"
#include "model/runtime.h"
#include "platform/clock.h"
#include "threads/process.h"

static bool fails_with(lua_State *L, const char *source, const char *text) {
  return luaL_dostring(L, source) && strstr(lua_tostring(L, -1), text);
}

// ---- From C ----

static void c_overrides_the_environment_until_the_first_state(void) {
  REQUIRE(!apolune_setoption("--cpu-limit=0.01"));
  REQUIRE(!apolune_setoption("--sandbox"));
  REQUIRE(strstr(apolune_setoption("--sandbx"), "unknown"));
  REQUIRE(strstr(apolune_setoption(""), "unknown"));
  REQUIRE(strstr(apolune_setoption("--cpu-limit=5x"), "bad value"));
  lua_State *L = host_open();
  REQUIRE(strstr(apolune_setoption("--jit=off"), "before the first state"));
  REQUIRE(lua_getglobal(L, "io") == LUA_TNIL);
  REQUIRE(fails_with(L, "while true do end", "CPU limit"));
  apolune_setcpulimit(L, 0);
  REQUIRE(fails_with(L, "return ('x'):rep(1 << 22)", "memory limit"));
  lua_close(L);
}

static void *set_sandbox(void *unused) {
  (void)unused;
  return (void *)apolune_setoption("--sandbox");
}

static void an_option_that_races_with_a_state_is_whole_or_refused(void) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, set_sandbox, NULL) == 0);
  lua_State *L = host_open();
  void *refusal;
  pthread_join(thread, &refusal);
  REQUIRE((lua_getglobal(L, "io") == LUA_TNIL) == !refusal);
  lua_close(L);
}

static void counters_are_listed(void **state) {
  (void)state;
  int count = 0;
  for (const char *name; (name = apolune_countername(count)); count++) {
    assert_true(apolune_counter(name, &(uint64_t){0}));
  }
  assert_int_equal(count, COUNTER_COUNT);
  assert_null(apolune_countername(-1));
}

// ---- Words that cannot be read ----

static char warnings[1000];

static void keep_warning(void *data, const char *piece, int continues) {
  (void)data;
  size_t used = strlen(warnings);
  snprintf(warnings + used, sizeof warnings - used, "%s%s", piece, continues ? "" : "\n");
}

static void a_harmless_word_is_one_warning_for_the_first_who_listens(void) {
  lua_State *deaf = host_open();
  REQUIRE(host_try(deaf, "assert(io)"));
  for (int i = 0; i < 2; i++) {
    lua_State *L = host_open();
    lua_setwarnf(L, keep_warning, NULL);
    REQUIRE(host_try(L, "assert(io)"));
    lua_close(L);
  }
  REQUIRE(!strcmp(warnings, "APOLUNE_OPTIONS: unknown option '--fast'; bad value in '--jit=no'\n"));
  lua_close(deaf);
}

static void a_misspelt_sandbox_is_a_sandbox_and_warns_once_warnings_are_on(void) {
  FILE *errors = tmpfile();
  int saved = dup(STDERR_FILENO);
  REQUIRE(errors && saved >= 0 && dup2(fileno(errors), STDERR_FILENO) >= 0);
  lua_State *L = host_open();
  bool has_run = host_try(L, "assert(not io)"), was_quiet = lseek(STDERR_FILENO, 0, SEEK_CUR) == 0;
  has_run &= host_try(L, "warn '@on'");
  dup2(saved, STDERR_FILENO);
  REQUIRE(has_run && was_quiet && pread(fileno(errors), warnings, sizeof warnings - 1, 0) > 0);
  REQUIRE(!strcmp(
      warnings, "Lua warning: APOLUNE_OPTIONS: unknown option '--sandbx' (taken for --sandbox)\n"));
  fclose(errors);
  lua_close(L);
}

static void an_unreadable_limit_lets_nothing_load(void) {
  lua_State *L = luaL_newstate();
  lua_setwarnf(L, keep_warning, NULL);
  luaL_openlibs(L);
  REQUIRE(strstr(warnings, "bad value in '--time-limit=5x'"));
  REQUIRE(luaL_loadstring(L, "return") == LUA_ERRSYNTAX);
  REQUIRE(strstr(lua_tostring(L, -1), "APOLUNE_OPTIONS: bad value in '--time-limit=5x'"));
  REQUIRE(apolune_loadcached(L, "", 0, "=", NULL, NULL, 0, NULL) == LUA_ERRSYNTAX);
  lua_close(L);
}

static void words_are_judged_by_what_they_resemble(void **state) {
  (void)state;
  static const struct {
    const char *words;
    bool is_sandbox, refuses;
  } cases[] = {
      {"--sandbx", true, false},
      {"-Snadbox", true, false},
      {"--sandbox=1", true, false},
      {"--jit=off,--sandbox", true, false},
      {"--no-threads,--sandbox", true, false},
      {"--sandbox=off --no-sandbox --time-limit=0", false, false},
      {"--archve=/srv/sandbox/limit.apa --stat --jit=fast --timeout=3", false, false},
      {"--time-limit=", false, true},
      {"--time-limit 5", false, true},
      {"--cpu-limt=1", false, true},
      {"--mem-limit=1M", false, true},
      {"--memory_liimt=1M", false, true},
      {"'--sandbox,--memory-limit=1M'", true, true},
      {"--a --b --c --d --e --f --g --h --i --j --k --l --m --n --o --cpu-limit=x", false, true},
  };
  static Options options;
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    print_message("%s\n", cases[i].words);
    setenv("APOLUNE_OPTIONS", cases[i].words, true);
    options.sandbox = false;
    OptionFaults faults = option_faults_apply_environment(&options);
    assert_int_equal(options.sandbox, cases[i].is_sandbox);
    assert_int_equal(faults.refuses_loads, cases[i].refuses);
    assert_int_equal(strstr(faults.message, "no chunk loads") != NULL, cases[i].refuses);
    assert_true(faults.message[0]);
  }
}

// ---- Meters and threads ----

static void the_compile_thread_charges_the_state_that_asked(void) {
  lua_State *L = host_open(), *idle = host_open();
  apolune_startaccounting(L);
  apolune_startaccounting(idle);
  run_until_compiled(L);
  while (APOLUNE_HAS_JIT && apolune_usage(L, APOLUNE_COMPILE_TIME) == 0) sched_yield();
  REQUIRE(apolune_usage(idle, APOLUNE_COMPILE_TIME) == 0);
  // These close while their requests wait.
  for (int i = 0; i < 30; i++) {
    lua_State *brief = luaL_newstate();
    apolune_startaccounting(brief);
    REQUIRE(host_try(brief, lua_pushfstring(L, "local x = %d for i = 1, 2e4 do x = x + i end", i)));
    lua_close(brief);
    lua_pop(L, 1);
  }
  run_until_compiled(L);
  lua_close(idle);
  lua_close(L);
}

static void limits_and_slices_need_no_thread(void) {
  lua_State *L = host_open(), *thread = lua_newthread(L);
  REQUIRE(luaL_loadstring(thread,
                          "local function f(n) return n < 1 and 0 or f(n - 1) + 1 end "
                          "local n = 0 for _ = 1, 50 do n = n + f(9) end return n") == LUA_OK);
  // However short a slice is, something is done in it.
  apolune_settimeslice(thread, 1e-9);
  int slice_count = 1;
  while (lua_resume(thread, NULL, 0, &(int){0}) == LUA_YIELD) slice_count++;
  REQUIRE(slice_count > 1 && lua_tointeger(thread, -1) == 450);
  apolune_setcpulimit(L, 0.01);
  REQUIRE(fails_with(L, "while true do end", "CPU limit"));
  lua_close(L);
  REQUIRE(host_counter("threads.started") == 0);
}

// The first state has the ticker take long ticks, and the second must not be left without any.
static void patient_and_prompt_states_share_the_ticker(void) {
  lua_State *patient = host_open(), *prompt = host_open();
  apolune_setcpulimit(patient, 1000);
  apolune_settimelimit(patient, 1000);
  for (bool is_dozing = false; !is_dozing;) {
    REQUIRE(host_try(patient, "for _ = 1, 1e4 do end"));
    runtime_lock(LOCK_TICKER);
    is_dozing = runtime.ticker.is_dozing;
    runtime_unlock(LOCK_TICKER);
  }
  apolune_settimelimit(prompt, 0.005);
  REQUIRE(fails_with(prompt, "while true do end", "time limit"));
  apolune_setcpulimit(patient, 0.03);
  REQUIRE(fails_with(patient, "while true do end", "CPU limit"));
  lua_close(prompt);
  lua_close(patient);
}

static void the_cpu_limit_holds_with_no_key_to_be_had(void) {
  lua_State *L = host_open();
  pthread_key_t key;
  while (pthread_key_create(&key, NULL) == 0) continue;
  apolune_setcpulimit(L, 0.01);
  int64_t start = clock_thread_nanoseconds();
  REQUIRE(fails_with(L, "while true do end", "CPU limit"));
  REQUIRE(clock_thread_nanoseconds() - start >= nanoseconds_of(0.01));
  REQUIRE(!runtime.meters.has_key);
  lua_close(L);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      PROCESS_TEST(c_overrides_the_environment_until_the_first_state,
                   "--cpu-limit=1000000 --memory-limit=1M"),
      PROCESS_TEST(an_option_that_races_with_a_state_is_whole_or_refused, ""),
      cmocka_unit_test(counters_are_listed),
      PROCESS_TEST(a_harmless_word_is_one_warning_for_the_first_who_listens, "--fast --jit=no"),
      PROCESS_TEST(a_misspelt_sandbox_is_a_sandbox_and_warns_once_warnings_are_on, "--sandbx"),
      PROCESS_TEST(an_unreadable_limit_lets_nothing_load, "--time-limit=5x"),
      cmocka_unit_test(words_are_judged_by_what_they_resemble),
      PROCESS_TEST(the_compile_thread_charges_the_state_that_asked, ""),
      PROCESS_TEST(limits_and_slices_need_no_thread, "--no-threads"),
      PROCESS_TEST(patient_and_prompt_states_share_the_ticker, ""),
      PROCESS_TEST(the_cpu_limit_holds_with_no_key_to_be_had, ""),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
