// Moving values about the stack.
#include "model/thread.h"
#include "support/host.h"

static void push_range(lua_State *L, int count) {
  lua_settop(L, 0);
  for (int i = 1; i <= count; i++) lua_pushinteger(L, i);
}

static void values_move_as_the_manual_says(void **state) {
  lua_State *L = *state;
  push_range(L, 4);
  lua_pushvalue(L, 2);
  lua_insert(L, 1);
  assert_stack(L, "2 1 2 3 4");
  lua_remove(L, -3);
  lua_replace(L, 2);
  assert_stack(L, "2 4 3");
  lua_copy(L, -1, 1);
  lua_settop(L, 5);
  assert_stack(L, "3 4 3 nil nil");
  lua_settop(L, -3);
  assert_int_equal(lua_absindex(L, -1), 3);
  assert_int_equal(lua_absindex(L, LUA_REGISTRYINDEX), LUA_REGISTRYINDEX);
  assert_true(lua_isnone(L, 4));
}

static void every_rotation_is_right(void **state) {
  lua_State *L = *state;
  for (int length = 1; length <= 9; length++) {
    for (int count = -length; count <= length; count++) {
      push_range(L, length + 1);
      lua_rotate(L, 2, count);
      assert_int_equal(lua_tointeger(L, 1), 1);
      for (int i = 0; i < length; i++) {
        assert_int_equal(lua_tointeger(L, 2 + (i + count + length) % length), 2 + i);
      }
    }
  }
}

static int fill_after_collecting(lua_State *L) {
  enum { COUNT = 50000 };
  assert_true(lua_checkstack(L, COUNT));
  lua_gc(L, LUA_GCCOLLECT);
  for (int i = 0; i < COUNT; i++) lua_pushinteger(L, i);
  return COUNT;
}

static void promised_room_stays(void **state) {
  lua_State *L = *state;
  lua_register(L, "fill", fill_after_collecting);
  assert_runs(L, "local items = { fill() } return #items, items[#items]");
  assert_stack(L, "50000 49999");
  assert_false(lua_checkstack(L, STACK_SLOT_LIMIT));
  assert_true(lua_checkstack(L, STACK_SLOT_LIMIT - 1000));
}

// Recursion makes these values a few at a time, so nobody has asked for room for them all.
#define MANY_VALUES "function many(n) if n > 0 then return n, many(n - 1) end end "

static bool has_compiled_caller;

// Drops the frame's values, and after a collection pushes as many again. The stack is much larger
// than that, so it does shrink, but it must not need to grow again.
static int refill(lua_State *L) {
  int count = lua_gettop(L);
  uint64_t shrunk_count = host_counter("stacks.shrunk");
  lua_settop(L, 0);
  lua_gc(L, LUA_GCCOLLECT);
  assert_true(host_counter("stacks.shrunk") > shrunk_count);
  int kilobytes = lua_gc(L, LUA_GCCOUNT);
  assert_true(lua_checkstack(L, count));
  assert_int_equal(lua_gc(L, LUA_GCCOUNT), kilobytes);
  for (int i = 1; i <= count; i++) lua_pushinteger(L, i);
  return count;
}

static int refill_arguments(lua_State *L) {
  has_compiled_caller |= host_caller_is_compiled(L);
  return refill(L);
}

static int refill_results(lua_State *L) {
  lua_call(L, 1, LUA_MULTRET);
  return refill(L);
}

static void room_that_values_came_in_stays(void **state) {
  lua_State *L = *state;
  lua_register(L, "refill", refill_arguments);
  lua_register(L, "refill_results", refill_results);
  assert_runs(L, MANY_VALUES
              "function deep(n) return n > 0 and 1 + deep(n - 1) or 0 end "
              "local function run(call) deep(5000) return select(-1, call()) end "
              "local function by_arguments() local t = { refill(many(700)) } return #t end "
              "local function by_results() return refill_results(many, 700) end "
              "for _ = 1, 4 do "
              "  assert(coroutine.wrap(run)(by_arguments) == 700) "
              "  assert(coroutine.wrap(run)(by_results) == 700) "
              "end");
  assert_true(has_compiled_caller || !host_is_eager());
  lua_State *coroutine = lua_newthread(L);
  luaL_loadstring(coroutine, "deep(5000) return select('#', coroutine.yield(many(700)))");
  int count;
  assert_int_equal(lua_resume(coroutine, L, 0, &count), LUA_YIELD);
  assert_int_equal(lua_resume(coroutine, L, refill(coroutine), &count), LUA_OK);
  assert_stack(coroutine, "700");
}

static void an_idle_thread_keeps_what_it_is_given(void **state) {
  lua_State *L = *state, *other = lua_newthread(L);
  lua_gc(L, LUA_GCGEN, 0, 0);
  lua_gc(L, LUA_GCCOLLECT);
  assert_runs(L, "weak = setmetatable({ {} }, { __mode = 'v' }) return 'a', weak[1]");
  lua_xmove(L, other, 2);
  for (int i = 0; i < 4; i++) lua_gc(L, LUA_GCSTEP, 0);
  assert_runs(L, "return #weak");
  assert_stack(L, "thread 1");
  assert_stack(other, "a table");
}

static int count_up(lua_State *L) {
  assert_true(lua_isnone(L, lua_upvalueindex(3)));
  lua_pushfstring(L, "%s%s", lua_tostring(L, lua_upvalueindex(1)),
                  lua_tostring(L, lua_upvalueindex(2)));
  lua_copy(L, -1, lua_upvalueindex(1));
  return 0;
}

static void upvalues_are_read_and_written_in_place(void **state) {
  lua_State *L = *state;
  lua_pushliteral(L, "n");
  lua_pushinteger(L, 1);
  lua_pushcclosure(L, count_up, 2);
  lua_setglobal(L, "count_up");
  assert_runs(L,
              "collectgarbage 'generational' for _ = 1, 5 do count_up() collectgarbage 'step' end "
              "return select(2, debug.getupvalue(count_up, 1))");
  assert_stack(L, "n11111");
}

static int close_in_every_way(lua_State *L) {
  for (int index = 1; index <= 4; index++) lua_toclose(L, index);
  lua_closeslot(L, 4);
  assert_true(lua_isnil(L, 4));
  lua_settop(L, 2);
  lua_pushliteral(L, "result");
  return 1;
}

static void marked_slots_are_closed(void **state) {
  lua_State *L = *state;
  lua_register(L, "close", close_in_every_way);
  assert_runs(L,
              "local log, result = '' "
              "local function closable(name) "
              "  return setmetatable({}, { __close = function() log = log .. name end }) "
              "end "
              "for _ = 1, 3 do result = close(closable 'a', false, closable 'c', closable 'd') end "
              "return result, log");
  assert_stack(L, "result dcadcadca");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(values_move_as_the_manual_says),
      HOST_TEST(every_rotation_is_right),
      HOST_TEST(promised_room_stays),
      HOT_TEST(room_that_values_came_in_stays),
      HOST_TEST(an_idle_thread_keeps_what_it_is_given),
      HOT_TEST(upvalues_are_read_and_written_in_place),
      HOT_TEST(marked_slots_are_closed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
