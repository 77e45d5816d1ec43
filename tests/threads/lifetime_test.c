// When the library's threads start and end.
#include <errno.h>
#include <pthread.h>

#include "support/forking.h"
#include "threads/process.h"

#define ALL_SERVICES "--time-limit=100 --profile"

// The ticker, the sampler and the compiler, with a load beside them.
static apolune_Load *start_all_services(lua_State *L) {
  while (running_service_count() < 2 + APOLUNE_HAS_JIT) run_until_compiled(L);
  return start_waiting_load(L);
}

static void require_no_thread(void) {
  // This call looks soonest, and needs no privilege: it does nothing, or fails if there are others.
  REQUIRE(!PROCESS_IS_PLAIN || unshare(CLONE_THREAD) == 0 || errno != EINVAL);
  REQUIRE(!PROCESS_IS_PLAIN || process_thread_count() == 1);
  REQUIRE(running_service_count() == 0);
}

static void none_outlives_the_last_state(void) {
  apolune_Load *load = NULL;
  for (int round = 0; round < 30; round++) {
    lua_State *L = host_open();
    if (load) finish_waiting_load(L, load);
    load = start_all_services(L);
    REQUIRE(host_try(L, "assert(require('apolune').spawn(type, 1):join())"));
    lua_close(L);
    require_no_thread();
  }
  uint64_t started_count = host_counter("threads.started");
  apolune_feedload(load, " ", 1, false);
  REQUIRE(host_counter("threads.started") == started_count);
  apolune_cancelload(load);
  host_empty_cache();
  REQUIRE(host_counter("memory.scripts") == 0);
}

static void they_stay_for_another_state(void) {
  lua_State *first = host_open(), *second = host_open();
  apolune_Load *load = start_waiting_load(first);
  lua_close(first);
  REQUIRE(running_service_count() == 1);
  finish_waiting_load(second, load);
  lua_close(second);
}

static void a_spawned_isolate_can_be_the_last(void) {
  int pipe_ends[2];
  REQUIRE(pipe(pipe_ends) == 0 && dup2(pipe_ends[0], STDIN_FILENO) == STDIN_FILENO);
  lua_State *L = host_open();
  REQUIRE(host_try(L, "require('apolune').spawn(function() io.read(1) end)"));
  apolune_Load *load = start_waiting_load(L);
  lua_close(L);
  REQUIRE(write(pipe_ends[1], "!", 1) == 1);
  while (running_service_count() || (PROCESS_IS_PLAIN && process_thread_count() > 1)) sched_yield();
  apolune_cancelload(load);
}

static lua_State *left_open;
static apolune_Load *left_waiting;

// It runs on whichever of our threads ends last, which must not wait for itself.
static void finish_at_exit(void) {
  REQUIRE(running_service_count() == 0);
  finish_waiting_load(left_open, left_waiting);
  lua_close(left_open);
}

static void idle_threads_let_the_process_end(void) {
  // A sanitizer's or an emulator's own threads never end.
  if (!PROCESS_IS_PLAIN) return;
#ifndef __GLIBC__
  // Before musl 1.2.5, no thread can end once the first has, in the child of a fork().
  return;
#endif
  left_open = host_open();
  left_waiting = start_all_services(left_open);
  atexit(finish_at_exit);
  pthread_exit(NULL);
}

// ---- Work under way ----

static void closing_cuts_a_parse_short(void) {
  lua_State *L = host_open();
  REQUIRE(host_try(L, "return ('f = function(a) return a + 1 end '):rep(5e4)"));
  size_t size_bytes;
  const char *text = lua_tolstring(L, -1, &size_bytes);
  // A fast thread may win the race, but not every time.
  for (bool was_cut_short = false; !was_cut_short;) {
    char *copy = strdup(text);
    uint64_t begun_count = host_counter("cache.background");
    apolune_Load *load = apolune_startload(L, "=long", NULL, NULL, 0);
    apolune_feedload(load, copy, size_bytes, true);
    wait_until_above("cache.background", begun_count);
    lua_close(L);
    host_empty_cache();
    was_cut_short = host_counter("memory.scripts") == 0;
    L = host_open();
    REQUIRE(apolune_pollload(load) && apolune_finishload(L, load, NULL) == LUA_OK);
    lua_pop(L, 1);
    apolune_flush(L);
    text = lua_pushstring(L, copy);
    free(copy);
  }
  lua_close(L);
}

static void closing_cuts_a_compilation_short(void) {
  // When the thread is at work depends on the machine and the build, so the pause varies.
  for (int attempt = 0; APOLUNE_HAS_JIT && !host_counter("jit.postponed"); attempt++) {
    lua_State *L = host_open();
    REQUIRE(
        host_try(L, "t, f = {x = 1}, load('local t = ... ' .. ('t.x = t.x + 1 '):rep(3000)) f(t)"));
    uint64_t started_count = host_counter("threads.started");
    while (host_counter("threads.started") == started_count) {
      // The calls come from C, so that no other function is compiled first.
      lua_getglobal(L, "f");
      mark_hot(L);
      lua_getglobal(L, "t");
      lua_call(L, 1, 0);
    }
    usleep(1000U << attempt % 8);
    lua_close(L);
    require_no_thread();
    host_empty_cache();
    REQUIRE(host_counter("memory.scratch") == 0 && host_counter("memory.scripts") == 0);
  }
}

// ---- A state for each request ----

static void brief_states_seldom_start_a_thread(void) {
  enum { REQUEST_COUNT = 2000 };
  for (int i = 0; i < REQUEST_COUNT; i++) {
    lua_State *L = luaL_newstate();
    REQUIRE(host_try(L, "local x = 0 for i = 1, 10 do x = x + i end"));
    lua_close(L);
  }
  REQUIRE(host_counter("threads.started") > 0);
  // A request is brief only at the machine's own speed.
  REQUIRE(!PROCESS_IS_PLAIN || host_counter("threads.started") < REQUEST_COUNT / 10);

  lua_State *L = host_open();
  run_until_compiled(L);
  apolune_settimelimit(L, 0.01);
  REQUIRE(luaL_dostring(L, "while true do end"));
  REQUIRE(running_service_count() == 1 + APOLUNE_HAS_JIT);
  lua_close(L);
}

static void code_that_outlives_brief_states_is_compiled(void) {
  lua_State *L = host_open();
  REQUIRE(host_try(L,
                   "require('apolune').publish('kept', { run = function()"
                   "  local x = 0 for i = 1, 2000 do x = x + i end end })"));
  lua_close(L);
  while (APOLUNE_HAS_JIT && !host_compiled_count()) {
    L = host_open();
    REQUIRE(host_try(L, "require('apolune').shared('kept').run()"));
    lua_close(L);
  }
}

static void so_is_code_that_takes_longer_to_compile_than_a_state_lasts(void) {
  lua_State *L = host_open();
  REQUIRE(host_try(L, "return 'local t = {x = 1} ' .. ('t.x = t.x + 1 '):rep(1000)"));
  char *text = strdup(lua_tostring(L, -1));
  lua_close(L);
  while (APOLUNE_HAS_JIT && !host_compiled_count()) {
    L = luaL_newstate();
    for (int i = 0; i < 200; i++) REQUIRE(luaL_dostring(L, text) == LUA_OK);
    REQUIRE(luaL_loadstring(L, text) == LUA_OK);
    mark_hot(L);
    lua_close(L);
  }
  free(text);
}

// ---- Races ----

static void *open_and_close(void *unused) {
  for (int i = 0; i < 60; i++) {
    lua_State *L = host_open();
    apolune_Load *load = apolune_startload(L, "=raced", NULL, NULL, 0);
    apolune_feedload(load, "local a = 40\n ", 14, false);
    REQUIRE(host_try(L, "local x = 0 for i = 1, 3e4 do x = x + i end"));
    if (i % 4 == 0) REQUIRE(host_try(L, "require('apolune').spawn(type, 1):join()"));
    lua_close(L);
    usleep(i % 7 * 300);
    L = host_open();
    finish_waiting_load(L, load);
    lua_close(L);
  }
  return unused;
}

static int work_in_child(void *unused) {
  (void)unused;
  REQUIRE(running_service_count() == 0);
  lua_State *L = host_open();
  run_until_compiled(L);
  finish_waiting_load(L, start_waiting_load(L));
  lua_close(L);
  _exit(0);
}

static void closing_races_with_opening_and_forking(void) {
  pthread_t threads[2];
  for (size_t i = 0; i < COUNT_OF(threads); i++) {
    REQUIRE(pthread_create(&threads[i], NULL, open_and_close, NULL) == 0);
  }
  // A sanitizer's allocator must not be in use across fork().
  for (int i = 0; PROCESS_IS_PLAIN && i < 20; i++) REQUIRE(host_in_child(work_in_child, NULL) == 0);
  for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
  REQUIRE(running_service_count() == 0 && host_counter("memory.scratch") == 0);
}

static int close_in_child(void *L) {
  REQUIRE(running_service_count() == 0);
  apolune_cancelload(start_all_services(L));
  lua_close(L);
  require_no_thread();
  _exit(0);
}

static void a_forked_child_starts_and_ends_its_own(void) {
  if (!CHILD_CAN_START_THREADS) return;
  lua_State *L = host_open();
  apolune_Load *load = start_all_services(L);
  REQUIRE(host_in_child(close_in_child, L) == 0);
  finish_waiting_load(L, load);
  lua_close(L);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      PROCESS_TEST(none_outlives_the_last_state, ALL_SERVICES),
      PROCESS_TEST(they_stay_for_another_state, ""),
      PROCESS_TEST(a_spawned_isolate_can_be_the_last, ""),
      PROCESS_TEST(idle_threads_let_the_process_end, ALL_SERVICES),
      PROCESS_TEST(closing_cuts_a_parse_short, "--jit=off"),
      PROCESS_TEST(closing_cuts_a_compilation_short, ""),
      PROCESS_TEST(brief_states_seldom_start_a_thread, "--time-limit=100"),
      PROCESS_TEST(code_that_outlives_brief_states_is_compiled, ""),
      PROCESS_TEST(so_is_code_that_takes_longer_to_compile_than_a_state_lasts, ""),
      PROCESS_TEST(closing_races_with_opening_and_forking, "--time-limit=100"),
      PROCESS_TEST(a_forked_child_starts_and_ends_its_own, ALL_SERVICES)};
  return cmocka_run_group_tests(tests, process_enter_folder, process_remove_folder);
}
