// Time slices. Nothing here is timed: a slice that fails to end is a test that hangs. Where the
// place matters, the script calls `end_slice`, which does what the ticker would.
#include <unistd.h>

#include "heap/verify.h"
#include "model/isolate.h"
#include "platform/clock.h"
#include "support/forking.h"
#include "support/host.h"
#include "support/new_state.h"

static const double TINY_SECONDS = 1e-6;
static const double ENDLESS_SECONDS = 1000;

static lua_State *root;

static int end_slice(lua_State *L) {
  apolune_settimeslice(root, TINY_SECONDS);
  usleep(10);
  isolate_interrupt(L->isolate, INTERRUPT_LIMITS);
  return 0;
}

// Leaves the coroutine on the stack of `L`.
static lua_State *start(lua_State *L, const char *source) {
  lua_register(L, "end_slice", end_slice);
  root = lua_newthread(L);
  assert_int_equal(luaL_loadbuffer(root, source, strlen(source), "=tenant"), LUA_OK);
  return root;
}

static int resume(lua_State *thread, double seconds) {
  apolune_settimeslice(thread, seconds);
  int count = -1, status = lua_resume(thread, NULL, 0, &count);
  if (apolune_ispreempted(thread)) {
    assert_int_equal(status, LUA_YIELD);
    assert_int_equal(lua_status(thread), LUA_YIELD);
    assert_int_equal(count, 0);
    assert_int_equal(lua_gettop(thread), 0);
  }
  return status;
}

static void assert_preempted(lua_State *thread, double seconds) {
  if (resume(thread, seconds) > LUA_YIELD) fail_msg("%s", lua_tostring(thread, -1));
  assert_true(apolune_ispreempted(thread));
}

static void assert_ends(lua_State *thread, const char *results) {
  if (resume(thread, ENDLESS_SECONDS) != LUA_OK) fail_msg("%s", lua_tostring(thread, -1));
  assert_false(apolune_ispreempted(thread));
  assert_stack(thread, results);
}

static const char NESTED_LOOP[] =
    "local function nest(n) if n == 0 then repeat until done else "
    "assert(pcall(coroutine.wrap(nest), n - 1)) end end nest(30)";

static void every_kind_of_loop_is_preempted_and_goes_on(void **state) {
  static const char *const sources[] = {
      "while not done do end",
      "local function f(...) if not done then return f(...) end end f(1, 2)",
      "for _ in function() return not done or nil end do end",
      "pcall(xpcall, function() repeat until done end, print)",
      "local _ = setmetatable({}, { __add = function() repeat until done end }) + 1",
      "local _ <close> = setmetatable({}, { __close = function() repeat until done end })",
      "coroutine.wrap(function() repeat until done end)()",
      "f = coroutine.wrap(function() ::a:: coroutine.yield() goto a end) repeat f() until done",
      NESTED_LOOP,
      "pairs(setmetatable({}, { __pairs = function() repeat until done end }))",
  };
  lua_State *L = *state;
  for (size_t i = 0; i < COUNT_OF(sources); i++, lua_settop(L, 0)) {
    assert_runs(L, "done = false");
    lua_State *thread = start(L, sources[i]);
    uint64_t preempted = host_counter("limits.preempted");
    for (int slice = 0; slice < 4; slice++) {
      assert_preempted(thread, 0.0005);
      lua_gc(L, LUA_GCCOLLECT);
    }
    assert_int_equal(host_counter("limits.preempted"), preempted + 4);
    assert_runs(L, "done = true");
    assert_ends(thread, "");
  }
}

static void a_real_yield_is_told_apart_and_takes_its_arguments(void **state) {
  lua_State *thread = start(*state, "local a = coroutine.yield() end_slice() return a, 2");
  assert_int_equal(resume(thread, ENDLESS_SECONDS), LUA_YIELD);
  assert_false(apolune_ispreempted(thread));
  int count;
  lua_pushinteger(thread, 7);
  assert_int_equal(lua_resume(thread, NULL, 1, &count), LUA_YIELD);
  assert_true(apolune_ispreempted(thread));
  apolune_settimeslice(thread, 0);
  lua_pushinteger(thread, 8);
  assert_int_equal(lua_resume(thread, NULL, 1, &count), LUA_OK);
  assert_int_equal(count, 2);
  assert_stack(thread, "7 2");
}

static void the_tenant_sees_only_its_own_yields(void **state) {
  lua_State *L = *state;
  lua_State *thread = start(L,
                            "outer = coroutine.running() "
                            "inner = coroutine.create(function() end_slice() "
                            "  coroutine.yield 'own' end_slice() error('late', 0) end) "
                            "local _, first = coroutine.resume(inner) "
                            "return first, coroutine.resume(inner)");
  assert_preempted(thread, ENDLESS_SECONDS);
  assert_runs(L,
              "for _, each in ipairs { outer, inner } do "
              "  assert(coroutine.status(each) == 'normal') "
              "  assert(select(2, coroutine.resume(each)):find 'non%-suspended') "
              "  assert(not pcall(coroutine.close, each)) "
              "  assert(debug.traceback(each):find 'tenant:1:') "
              "end");
  assert_preempted(thread, ENDLESS_SECONDS);
  assert_ends(thread, "own false late");
}

static void it_waits_for_the_first_place_that_can_yield(void **state) {
  static const char *const calls[] = {
      "table.sort({ 3, 1, 2 }, function(a, b) inside() return a < b end)",
      "string.gsub('ab', '.', function() coroutine.wrap(inside)() end)",
      "string.gsub('a', '.', function() string.gsub('a', '.', inside) inside() end)",
      "setmetatable({}, { __gc = inside }) collectgarbage()",
      "xpcall(error, inside)",
      "pcall(string.gsub, 'a', '.', function() inside() error() end)",
      "load(inside)",
  };
  lua_State *L = *state;
  for (size_t i = 0; i < COUNT_OF(calls); i++, lua_settop(L, 0)) {
    lua_State *thread = start(
        L, lua_pushfstring(L,
                           "steps = 0 local function inside() end_slice() for _ = 1, 200 do end "
                           "steps = steps | 1 end %s steps = steps | 2 return 'end'",
                           calls[i]));
    uint64_t held_up = host_counter("limits.held_up");
    assert_preempted(thread, ENDLESS_SECONDS);
    assert_int_equal(host_counter("limits.held_up"), held_up + 1);
    assert_runs(L, "assert(steps == 1, steps)");
    assert_ends(thread, "end");
  }
}

static int finish_calling(lua_State *L, int status, lua_KContext context) {
  lua_pushinteger(L, status + context);
  return 2;
}

static int call_with_continuation(lua_State *L) {
  return finish_calling(L, lua_pcallk(L, 0, 1, 0, 10, finish_calling), 10);
}

static int resume_in_c(lua_State *L) {
  lua_State *thread = lua_tothread(L, 1);
  lua_pushinteger(L, lua_resume(thread, lua_toboolean(L, 2) ? L : NULL, 0, &(int){0}));
  return 1;
}

static void c_functions_are_passed_only_by_their_continuations(void **state) {
  lua_State *L = *state;
  lua_register(L, "call_with_continuation", call_with_continuation);
  lua_register(L, "resume_in_c", resume_in_c);
  lua_State *thread =
      start(L, "return call_with_continuation(function() end_slice() return 5 end)");
  assert_preempted(thread, ENDLESS_SECONDS);
  assert_ends(thread, "5 11");
  // A module's own lua_resume() never returns early.
  thread = start(L,
                 "local a = resume_in_c(coroutine.create(end_slice), true) "
                 "return a, resume_in_c(coroutine.create(end_slice), false), 'end'");
  assert_preempted(thread, ENDLESS_SECONDS);
  assert_preempted(thread, ENDLESS_SECONDS);
  assert_ends(thread, "0 0 end");
}

static int schedule(lua_State *L) {
  lua_State *thread = start(L, "end_slice() end_slice() return 'inner'");
  int slice_count = 0;
  do {
    apolune_settimeslice(thread, ENDLESS_SECONDS);
    slice_count++;
  } while (lua_resume(thread, L, 0, &(int){0}) == LUA_YIELD);
  lua_xmove(thread, L, 1);
  lua_pushinteger(L, slice_count);
  return 2;
}

static void a_scheduler_may_itself_be_called_from_lua(void **state) {
  lua_State *L = *state;
  lua_register(L, "schedule", schedule);
  assert_runs(L, "return schedule()");
  assert_stack(L, "inner 3");
}

static void the_main_thread_can_have_slices(void **state) {
  lua_State *L = *state;
  assert_int_equal(luaL_loadstring(L, "while true do end"), LUA_OK);
  assert_preempted(L, 0.0005);
  assert_preempted(L, 0.0005);
}

static void assert_stopped_in_the_end(lua_State *thread, const char *message) {
  while (resume(thread, TINY_SECONDS) == LUA_YIELD) continue;
  assert_string_equal(lua_tostring(thread, -1), message);
}

static int burn(lua_State *L) {
  for (int64_t end = clock_thread_nanoseconds() + 4000000; clock_thread_nanoseconds() < end;)
    continue;
  return end_slice(L);
}

static void limits_count_across_slices(void **state) {
  lua_State *L = *state;
  static const char *const runaways[] = {
      "coroutine.wrap(function() while true do pcall(end_slice) end end)()",
      "table.sort({ 1, 2 }, function() while true do end end)"};
  for (size_t i = 0; i < COUNT_OF(runaways); i++) {
    lua_State *first = start(L, runaways[i]);
    apolune_settimelimit(L, 0.01);
    assert_stopped_in_the_end(first, "time limit exceeded");
    apolune_settimelimit(L, 0);
    lua_State *second = start(L, runaways[i]);
    apolune_setcpulimit(L, 0.005);
    assert_stopped_in_the_end(second, "CPU limit exceeded");
    apolune_setcpulimit(L, 0);
  }
  lua_State *thread = start(L, "end_slice() while true do end");
  assert_preempted(thread, ENDLESS_SECONDS);
  apolune_interrupt(L, true);
  assert_stopped_in_the_end(thread, "interrupted");
}

static void other_calls_between_slices_use_none_of_its_cpu_limit(void **state) {
  lua_State *L = *state;
  lua_register(L, "burn", burn);
  lua_State *thread = start(L, "burn() burn() return 'end'");
  apolune_setcpulimit(L, 0.08);
  assert_preempted(thread, ENDLESS_SECONDS);
  for (int i = 0; i < 22; i++) assert_runs(L, "burn()");
  assert_preempted(thread, ENDLESS_SECONDS);
  assert_ends(thread, "end");
}

static const char NESTED_CLOSING[] =
    "log = '' local function guard(name) "
    "  return setmetatable({}, { __close = function() log = log .. name error 'lost' end }) end "
    "local _ <close> = setmetatable({}, { __close = function() log = log .. 'a' end }) "
    "middle = coroutine.create(function() local _ <close> = guard 'b' "
    "  coroutine.wrap(function() local _ <close> = guard 'c' end_slice() end)() end) "
    "coroutine.resume(middle)";

static void closing_it_closes_the_coroutines_that_wait_with_it(void **state) {
  lua_State *L = *state, *thread = start(L, NESTED_CLOSING);
  assert_preempted(thread, ENDLESS_SECONDS);
  assert_int_equal(lua_closethread(thread, NULL), LUA_OK);
  assert_false(apolune_ispreempted(thread));
  assert_runs(L, "assert(log == 'cba' and coroutine.status(middle) == 'dead')");
  assert_int_equal(luaL_loadstring(thread, "return 'again'"), LUA_OK);
  assert_ends(thread, "again");

  // If the host closes one of those instead, the call cannot go on.
  assert_preempted(thread = start(L, NESTED_CLOSING), ENDLESS_SECONDS);
  lua_getglobal(L, "middle");
  assert_int_equal(lua_closethread(lua_tothread(L, -1), NULL), LUA_ERRRUN);
  assert_int_equal(lua_resume(thread, NULL, 0, &(int){0}), LUA_ERRRUN);
  assert_string_equal(lua_tostring(thread, -1), "cannot resume dead coroutine");
  assert_int_equal(lua_closethread(thread, NULL), LUA_OK);
  assert_runs(L, "assert(log == 'cba')");
}

static bool refuses_memory;

static void *allocate(void *data, void *memory, size_t old_bytes, size_t new_bytes) {
  (void)data;
  if (new_bytes) {
    return refuses_memory && (!memory || new_bytes > old_bytes) ? NULL : realloc(memory, new_bytes);
  }
  free(memory);
  return NULL;
}

static int end_slice_and_memory(lua_State *L) {
  refuses_memory = true;
  // It takes all the room that it has been promised, and so ends as near the limit as it can.
  lua_settop(L, LUA_MINSTACK);
  end_slice(L);
  return LUA_MINSTACK;
}

static void preempting_needs_no_memory(void **state) {
  (void)state;
  for (int depth = 0; depth < 60; depth++) {
    lua_State *L = new_state_with(allocate, NULL);
    luaL_openlibs(L);
    lua_register(L, "end_all", end_slice_and_memory);
    lua_State *thread =
        start(L, lua_pushfstring(L,
                                 "local function f(n) if n > 0 then return f(n - 1) + 1 end "
                                 "end_all() return 0 end "
                                 "local n = coroutine.wrap(f)(%d) return n",
                                 depth));
    assert_preempted(thread, ENDLESS_SECONDS);
    refuses_memory = false;
    assert_null(heap_verify(L->isolate));
    assert_ends(thread, lua_pushfstring(L, "%d", depth));
    lua_close(L);
  }
}

static uint32_t random_state;
static uint32_t event_digest;

static void record_event(lua_State *L, lua_Debug *event) {
  event_digest = event_digest * 31 + (uint32_t)(event->event * 1000 + event->currentline);
  random_state = random_state * 1664525 + 1013904223;
  if (random_state >> 29 == 0) isolate_interrupt(L->isolate, INTERRUPT_LIMITS);
}

static const char MIXTURE[] =
    "local function pack(a, b, ...) return select('#', ...) + (a or 1) + (b or 2) end\n"
    "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
    "local sum = 0\n"
    "local next_value = coroutine.wrap(function()\n"
    "  for i = 1, 30 do coroutine.yield(coroutine.wrap(fib)(i % 7), i) end\n"
    "end)\n"
    "for a, b in next_value do\n"
    "  sum = sum + pack() + pack(a) + pack(table.unpack { a, b, 3, 4 })\n"
    "  sum = sum + select(2, pcall(error, b)) + #('ab'):gsub('.', function(c) return c .. a end)\n"
    "  for _, v in ipairs { a, b } do sum = sum * 3 % 1000003 + v end\n"
    "end\n"
    "return sum";

static void preempting_anywhere_changes_no_result_and_no_event(void **state) {
  lua_State *L = *state;
  static const int masks[] = {LUA_MASKCOUNT, LUA_MASKLINE,
                              LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT};
  for (size_t i = 0; i < COUNT_OF(masks); i++) {
    lua_Integer expected_sum = 0;
    uint32_t expected_digest = 0;
    for (uint32_t seed = 0; seed < 4; seed++, lua_settop(L, 0)) {
      lua_State *thread = start(L, MIXTURE);
      lua_sethook(thread, record_event, masks[i], 3);
      random_state = seed;
      event_digest = 0;
      int slice_count = 0;
      while (resume(thread, seed ? TINY_SECONDS : 0) == LUA_YIELD) {
        if (++slice_count % 16 == 0) lua_gc(L, slice_count % 64 ? LUA_GCSTEP : LUA_GCCOLLECT, 0);
      }
      assert_int_equal(lua_status(thread), LUA_OK);
      if (!seed) expected_sum = lua_tointeger(thread, -1), expected_digest = event_digest;
      assert_true(seed ? slice_count > 0 : slice_count == 0);
      assert_int_equal(lua_tointeger(thread, -1), expected_sum);
      assert_int_equal(event_digest, expected_digest);
    }
  }
}

static int go_on_in_child(void *thread) {
  return resume(thread, 0.0005) == LUA_YIELD && apolune_ispreempted(thread) ? 0 : 1;
}

static void a_forked_child_goes_on_with_its_slices(void **state) {
  if (!CHILD_CAN_START_THREADS) skip();
  lua_State *thread = start(*state, "while true do end");
  assert_preempted(thread, 0.0005);
  assert_int_equal(host_in_child(go_on_in_child, thread), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOT_TEST(every_kind_of_loop_is_preempted_and_goes_on),
      HOST_TEST(a_real_yield_is_told_apart_and_takes_its_arguments),
      HOST_TEST(the_tenant_sees_only_its_own_yields),
      HOST_TEST(it_waits_for_the_first_place_that_can_yield),
      HOST_TEST(c_functions_are_passed_only_by_their_continuations),
      HOST_TEST(a_scheduler_may_itself_be_called_from_lua),
      HOST_TEST(the_main_thread_can_have_slices),
      HOST_TEST(limits_count_across_slices),
      HOST_TEST(other_calls_between_slices_use_none_of_its_cpu_limit),
      HOST_TEST(closing_it_closes_the_coroutines_that_wait_with_it),
      cmocka_unit_test(preempting_needs_no_memory),
      HOST_TEST(preempting_anywhere_changes_no_result_and_no_event),
      HOST_TEST(a_forked_child_goes_on_with_its_slices),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
