// Calls, errors, coroutines and continuations.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "support/host.h"

static void results_are_adjusted(void **state) {
  lua_State *L = *state;
  assert_runs(L, "function spread(...) return 1, ... end");
  static const int wanted[] = {0, 1, 3, LUA_MULTRET};
  for (int i = 0; i < 4; i++) {
    lua_getglobal(L, "spread");
    lua_pushinteger(L, 2);
    lua_call(L, 1, wanted[i]);
  }
  assert_stack(L, "1 1 2 nil 1 2");
}

static int decorate(lua_State *L) {
  lua_pushfstring(L, "<%s>", lua_tostring(L, 1));
  return 1;
}

static void a_handler_sees_the_error_first(void **state) {
  lua_State *L = *state;
  lua_pushcfunction(L, decorate);
  luaL_loadstring(L, "for i = 1, 1000 do if i == 900 then error(i) end end");
  assert_int_equal(lua_pcall(L, 0, 3, 1), LUA_ERRRUN);
  assert_stack(L, "function <900>");
  lua_settop(L, 0);
  lua_pushcfunction(L, lua_error);
  lua_pushnil(L);
  assert_int_not_equal(lua_pcall(L, 0, 0, 1), LUA_OK);
  assert_int_equal(lua_gettop(L), 2);
}

static int call_back(lua_State *L) {
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

static void recursion_ends_in_an_error(void **state) {
  lua_State *L = *state;
  lua_register(L, "call_back", call_back);
  assert_runs(L,
              "local depth = 0 "
              "local function in_lua() depth = depth + 1 return 1 + in_lua() end "
              "assert(select(2, pcall(in_lua)):find 'stack overflow' and depth > 190000) "
              "depth = 0 "
              "local function through_c() depth = depth + 1 call_back(through_c) end "
              "assert(select(2, pcall(through_c)):find 'C stack overflow') "
              "assert(depth > 190 and depth <= 200)");
}

// Returns its stack, the status and the context.
static int report(lua_State *L, int status, lua_KContext context) {
  lua_pushinteger(L, status);
  lua_pushinteger(L, context);
  return lua_gettop(L);
}

static int call_and_report(lua_State *L) {
  lua_callk(L, 0, 1, 10, report);
  return report(L, LUA_OK, 0);
}

static int pcall_and_report(lua_State *L) {
  return report(L, lua_pcallk(L, 0, 1, 0, 20, report), 20);
}
static int yield_and_report(lua_State *L) { return lua_yieldk(L, 1, 30, report); }

static void continuations_take_over_after_a_yield(void **state) {
  lua_State *L = *state;
  lua_register(L, "call", call_and_report);
  lua_register(L, "protect", pcall_and_report);
  lua_register(L, "pause", yield_and_report);
  lua_register(L, "call_back", call_back);
  assert_runs(
      L,
      "local function is(text, ...) assert(table.concat({ ... }, ' ') == text, text) end "
      "local resume = coroutine.wrap(function() "
      "  for _ = 1, 50 do "
      "    is('under x 0 0', call('under', function() return 'x' end)) "
      "    is('under in 1 10', call('under', coroutine.yield)) "
      "    is('in 1 20', protect(coroutine.yield)) "
      "    is('in 2 20', protect(function() error(coroutine.yield(), 0) end)) "
      "    is('under in 1 30', pause('under', 'out')) "
      "    is('in 1 10', call(function() return protect(function() return pause(0) end) end)) "
      "    assert(select(2, pcall(call_back, coroutine.yield)):find 'across a C%-call boundary') "
      "  end "
      "  return 'done' "
      "end) "
      "local count = 0 while resume 'in' ~= 'done' do count = count + 1 end "
      "return count");
  assert_stack(L, "250");
}

static void the_host_drives_a_coroutine(void **state) {
  lua_State *L = *state, *thread = lua_newthread(L);
  luaL_loadstring(thread,
                  "local sum = ... while sum do sum = sum + coroutine.yield(sum, 'more') end");
  int count;
  for (int i = 1; i <= 100; i++) {
    lua_pushinteger(thread, i);
    assert_int_equal(lua_resume(thread, L, 1, &count), LUA_YIELD);
    assert_int_equal(count, 2);
    assert_int_equal(lua_tointeger(thread, -2), i * (i + 1) / 2);
    lua_pop(thread, count);
  }
  assert_int_equal(lua_status(thread), LUA_YIELD);
  assert_true(lua_isyieldable(thread) && !lua_isyieldable(L));
  assert_int_equal(lua_resume(thread, NULL, 0, &count), LUA_ERRRUN);
  assert_non_null(strstr(lua_tostring(thread, -1), "arithmetic on a nil value"));
  lua_Debug frame;
  assert_true(lua_getstack(thread, 0, &frame));

  assert_int_equal(lua_closethread(thread, L), LUA_ERRRUN);
  assert_int_equal(lua_resetthread(thread), LUA_OK);
  luaL_loadstring(thread, "return 1, 2");
  assert_int_equal(lua_resume(thread, L, 0, &count), LUA_OK);
  assert_stack(thread, "1 2");
  lua_pop(thread, count);
  assert_int_equal(lua_resume(thread, L, 0, &count), LUA_ERRRUN);
  assert_stack(thread, "cannot resume dead coroutine");
}

static jmp_buf after_panic;

static int escape(lua_State *L) {
  (void)L;
  longjmp(after_panic, 1);
}

static void an_unprotected_error_calls_the_panic_function(void **state) {
  lua_State *L = *state;
  assert_non_null(lua_atpanic(L, escape));
  if (setjmp(after_panic) == 0) {
    luaL_loadstring(L, "for i = 1, 1000 do if i == 901 then error(i) end end");
    lua_call(L, 0, 0);
    fail();
  }
  assert_int_equal(lua_tointeger(L, -1), 901);
  assert_runs(L, "assert(not pcall(error))");
}

static int raise_unprotected(void *errors) {
  dup2(fileno(errors), STDERR_FILENO);
  return luaL_error(luaL_newstate(), "nobody listens");
}

static void the_default_panic_function_reports_and_aborts(void **state) {
  (void)state;
  FILE *errors = tmpfile();
  if (!errors) abort();
  assert_int_equal(host_in_child(raise_unprotected, errors), 128 + SIGABRT);
  char line[100];
  assert_true(fseek(errors, 0, SEEK_SET) == 0 && fgets(line, sizeof line, errors));
  assert_string_equal(line, "PANIC: unprotected error in call to Lua API (nobody listens)\n");
  fclose(errors);
}

static int call_on_other_thread(lua_State *L) {
  lua_State *other = lua_tothread(L, 1);
  lua_xmove(L, other, 1);
  lua_call(other, 0, 0);
  return 0;
}

static void an_error_on_an_idle_thread_reaches_the_main_one(void **state) {
  lua_State *L = *state;
  lua_register(L, "call_on", call_on_other_thread);
  lua_State *other = lua_newthread(L);
  lua_setglobal(L, "other");
  assert_runs(L,
              "local get; local _, message = pcall(call_on, other, function()"
              "  local kept = 'kept'; get = function() return kept end; error('lost', 0) end);"
              "call_on(other, function(a, b, c) done = true end);"
              "return message, get(), done");
  assert_stack(L, "lost kept true");
  assert_stack(other, "lost");
  assert_int_equal(lua_status(other), LUA_ERRRUN);
}

static int never_continued(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  return luaL_error(L, "continued");
}

static int protect_then_yield(lua_State *L) {
  lua_pushinteger(L, lua_pcallk(L, 0, 1, 0, 0, never_continued));
  return lua_yield(L, 2);
}

static void a_call_that_does_not_yield_needs_no_continuation(void **state) {
  lua_State *L = *state;
  lua_register(L, "protect", protect_then_yield);
  assert_runs(L,
              "local resume = coroutine.wrap(protect);"
              "local result, status = resume(function() return 'plain' end);"
              "return result, status, resume 'end'");
  assert_stack(L, "plain 0 end");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOT_TEST(results_are_adjusted),
      HOT_TEST(a_handler_sees_the_error_first),
      HOT_TEST(recursion_ends_in_an_error),
      HOT_TEST(continuations_take_over_after_a_yield),
      HOT_TEST(the_host_drives_a_coroutine),
      HOT_TEST(an_unprotected_error_calls_the_panic_function),
      cmocka_unit_test(the_default_panic_function_reports_and_aborts),
      HOST_TEST(an_error_on_an_idle_thread_reaches_the_main_one),
      HOST_TEST(a_call_that_does_not_yield_needs_no_continuation),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
