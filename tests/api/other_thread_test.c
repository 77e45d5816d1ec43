// Functions that are given two threads, or one thread and another's lua_Debug. As in PUC Lua, the
// two may even belong to different states where no value passes between them.
#include "support/host.h"
#include "support/new_state.h"

static const char suspending_source[] =
    "local function inner(argument)\n"
    "  coroutine.yield()\n"
    "  return argument\n"
    "end\n"
    "return (inner('old'))";

// It is pushed on `L`.
static lua_State *new_suspended(lua_State *L) {
  lua_State *coroutine = lua_newthread(L);
  luaL_loadbuffer(coroutine, suspending_source, strlen(suspending_source), "=body");
  int result_count;
  assert_int_equal(lua_resume(coroutine, L, 0, &result_count), LUA_YIELD);
  return coroutine;
}

static lua_Debug assert_describes_inner(lua_State *L, lua_State *coroutine) {
  lua_Debug record;
  assert_true(lua_getstack(coroutine, 1, &record));
  assert_true(lua_getinfo(L, "Slnu", &record));
  assert_string_equal(record.short_src, "body");
  assert_string_equal(record.name, "inner");
  assert_int_equal(record.currentline, 2);
  assert_int_equal(record.nparams, 1);
  return record;
}

static void values_go_to_the_thread_that_asks(void **state) {
  lua_State *L = *state, *coroutine = new_suspended(L);
  lua_Debug record = assert_describes_inner(L, coroutine);
  assert_true(lua_getinfo(L, "fL", &record));
  assert_string_equal(lua_getlocal(L, &record, 1), "argument");
  lua_pushliteral(L, "new");
  assert_string_equal(lua_setlocal(L, &record, 1), "argument");
  assert_stack(L, "thread function table old");
  int result_count;
  assert_int_equal(lua_resume(coroutine, L, 0, &result_count), LUA_OK);
  assert_stack(coroutine, "new");
}

// A record keeps a thread's address in units of 16 bytes. With `data` 8, this gives blocks that
// start in the middle of one.
static void *allocate_shifted(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  (void)old_bytes;
  size_t shift = *(const size_t *)data;
  char *start = block ? (char *)block - shift : NULL;
  if (new_bytes == 0) {
    free(start);
    return NULL;
  }
  char *moved = realloc(start, new_bytes + shift);
  return moved ? moved + shift : NULL;
}

static void a_record_names_its_thread_in_any_state(void **state) {
  lua_State *L = *state;
  for (size_t shift = 0; shift <= 8; shift += 8) {
    lua_State *other = new_state_with(allocate_shifted, &shift);
    luaL_openlibs(other);
    for (int i = 0; i < 10; i++) {
      lua_State *coroutine = new_suspended(other);
      assert_describes_inner(other, coroutine);
      assert_describes_inner(L, coroutine);
      luaL_traceback(L, coroutine, NULL, 1);
      assert_stack(L, "stack traceback:\n\tbody:2: in local 'inner'\n\tbody:5: in main chunk");
      lua_settop(L, 0);
    }
    lua_close(other);
  }
}

// Runs its argument in a new state, by a resume and then a close that both come from `L`.
static int run_in_child(lua_State *L) {
  lua_State *child = host_open(), *coroutine = lua_newthread(child);
  lua_register(child, "run_in_child", run_in_child);
  luaL_loadstring(coroutine, lua_tostring(L, 1));
  lua_pushstring(coroutine, lua_tostring(L, 1));
  int result_count;
  lua_resume(coroutine, L, 1, &result_count);
  lua_pushstring(L, lua_tostring(coroutine, -1));
  lua_closethread(coroutine, L);
  lua_close(child);
  return 1;
}

// If the child's collector marked the parent's thread, the parent's would take it for scanned.
static void a_resumer_may_be_in_another_state(void **state) {
  lua_State *L = *state;
  lua_register(L, "run_in_child", run_in_child);
  assert_runs(L,
              "local source = [["
              "  local _ <close> = setmetatable({}, { __close = function() collectgarbage() end })"
              "  collectgarbage() coroutine.yield('yielded')]] "
              "local weak = setmetatable({}, { __mode = 'v' }) "
              "return coroutine.wrap(function() "
              "  local answer = run_in_child(source) "
              "  local kept = {} weak[1] = kept collectgarbage() "
              "  local dropped = {} weak[2] = dropped run_in_child(source) "
              "  dropped = nil collectgarbage() "
              "  return answer, weak[1] == kept, weak[2] "
              "end)()");
  assert_stack(L, "yielded true nil");
}

static void recursion_through_states_ends_in_an_error(void **state) {
  lua_State *L = *state;
  lua_register(L, "run_in_child", run_in_child);
  lua_settop(L, 0);
  assert_runs(L, "return run_in_child 'return run_in_child(...)'");
  assert_stack(L, "C stack overflow");
}

static int can_yield(lua_State *L) {
  lua_pushboolean(L, lua_isyieldable(L));
  return 1;
}

static void the_main_thread_can_yield_when_it_is_resumed(void **state) {
  lua_State *L = *state;
  lua_pushcfunction(L, can_yield);
  lua_call(L, 0, 1);
  assert_stack(L, "false");
  lua_settop(L, 0);
  lua_pushcfunction(L, can_yield);
  int result_count;
  assert_int_equal(lua_resume(L, NULL, 0, &result_count), LUA_OK);
  assert_stack(L, "true");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(values_go_to_the_thread_that_asks),
      HOST_TEST(a_record_names_its_thread_in_any_state),
      HOST_TEST(a_resumer_may_be_in_another_state),
      HOST_TEST(recursion_through_states_ends_in_an_error),
      HOST_TEST(the_main_thread_can_yield_when_it_is_resumed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
