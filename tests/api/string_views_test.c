// What C sees of long strings that share their bytes.
#include "support/host.h"
#include "support/new_state.h"

enum { FIRST_LENGTH = 100000, PREFIX_COUNT = 200 };

// Leaves a list of strings, each of which has been appended to, to make the next.
static void push_prefixes(lua_State *L) {
  assert_runs(L,
              "local text, list = ('x'):rep(100000 - 2), {}\n"
              "text = text .. 'x'\n"
              "for i = 1, 200 do text = text .. 'x'; list[i] = text end\n"
              "return list");
}

static const char *assert_prefix(lua_State *L, int list, int number) {
  size_t length;
  lua_rawgeti(L, list, number);
  const char *text = lua_tolstring(L, -1, &length);
  lua_pop(L, 1);
  assert_int_equal(length, FIRST_LENGTH - 1 + number);
  assert_int_equal(strspn(text, "x"), length);
  assert_int_equal(text[length], 0);
  return text;
}

static void pointers_are_terminated_and_stay(void **state) {
  lua_State *L = *state;
  uint64_t copies = host_counter("strings.terminated");
  push_prefixes(L);
  const char *outgrown = assert_prefix(L, 1, 7), *tip = assert_prefix(L, 1, PREFIX_COUNT);
  assert_int_equal(host_counter("strings.terminated") - copies, 1);
  lua_rawgeti(L, 1, PREFIX_COUNT);
  lua_pushliteral(L, "more");
  lua_concat(L, 2);
  lua_gc(L, LUA_GCCOLLECT);
  assert_ptr_equal(assert_prefix(L, 1, 7), outgrown);
  assert_ptr_equal(assert_prefix(L, 1, PREFIX_COUNT), tip);
  assert_string_equal(lua_tostring(L, 2) + strlen(tip), "more");
}

static void a_rest_that_c_holds_keeps_its_zero(void **state) {
  lua_State *L = *state;
  assert_runs(L, "local s = ('x'):rep(5000) for i = 1, 3 do s = s .. i end return s, s:sub(10)");
  const char *rest = lua_tostring(L, 2);
  lua_pushvalue(L, 1);
  lua_pushliteral(L, "more");
  lua_concat(L, 2);
  assert_int_equal(strlen(rest), lua_rawlen(L, 2));
}

static bool refuses;

static void *allocate(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  (void)data, (void)old_bytes;
  if (new_bytes) return refuses ? NULL : realloc(block, new_bytes);
  free(block);
  return NULL;
}

static int read_prefix(lua_State *L) {
  assert_prefix(L, 1, (int)lua_tointeger(L, 2));
  return 0;
}

static int read_prefixes(lua_State *L, int first, int last) {
  lua_pushvalue(L, 2);
  lua_pushcfunction(L, read_prefix);
  lua_pushvalue(L, 1);
  lua_pushinteger(L, first);
  lua_pushinteger(L, last);
  return lua_pcall(L, 4, 0, 0);
}

static void reading_never_raises_but_cannot_go_on_for_ever(void **state) {
  (void)state;
  lua_State *L = new_state_with(allocate, NULL);
  luaL_openlibs(L);
  push_prefixes(L);
  assert_runs(L,
              "return function(read, list, first, last)\n"
              "  for i = first, last do pcall(read, list, i) end\n"
              "end");
  assert_int_equal(read_prefixes(L, PREFIX_COUNT, PREFIX_COUNT), LUA_OK);
  lua_gc(L, LUA_GCCOLLECT);
  uint64_t before = host_counter("strings.overdrafts");
  refuses = true;
  assert_prefix(L, 1, 1);
  assert_int_equal(host_counter("strings.overdrafts") - before, 1);
  assert_int_equal(read_prefixes(L, 2, PREFIX_COUNT), LUA_ERRMEM);
  assert_in_range(host_counter("strings.overdrafts") - before, 2, 4);
  refuses = false;
  lua_settop(L, 0);
  assert_runs(L, "collectgarbage() assert(collectgarbage 'count' < 100)");
  lua_close(L);
}

// Near the limit a string grows without room to spare, as far as two copies fit.
static void growth_reaches_the_memory_limit(void **state) {
  lua_State *L = *state;
  apolune_setmemorylimit(L, 4 << 20);
  assert_runs(L,
              "local s, piece = '', ('x'):rep(10000)\n"
              "assert(not pcall(function() while true do s = s .. piece end end))\n"
              "assert(#s > 1.6 * 2^20)");
}

// The strings fit the limit many times over, but only because they share their bytes.
static void copies_for_other_states_are_held_to_the_limit(void **state) {
  lua_State *L = *state;
  apolune_setmemorylimit(L, 4 << 20);
  push_prefixes(L);
  lua_setglobal(L, "prefixes");
  assert_runs(L,
              "local apolune = require 'apolune'\n"
              "local function refused(...)\n"
              "  local ok, message = pcall(...)\n"
              "  assert(not ok and message:find 'memory limit reached', message)\n"
              "end\n"
              "local channel, repeated = apolune.channel(), {}\n"
              "for i = 1, #prefixes do repeated[i] = prefixes[1] end\n"
              "refused(channel.send, channel, prefixes)\n"
              "refused(apolune.publish, 'prefixes', prefixes)\n"
              "refused(apolune.patch, apolune.publish('prefixes', {}), repeated)\n"
              "assert(channel:send(repeated) and channel:receive()[200] == prefixes[1])\n"
              "local few = table.move(prefixes, 1, 20, 1, {})\n"
              "assert(channel:send(few) and channel:receive()[20] == prefixes[20])\n"
              "apolune.publish('prefixes', nil)");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(pointers_are_terminated_and_stay),
      HOST_TEST(a_rest_that_c_holds_keeps_its_zero),
      cmocka_unit_test(reading_never_raises_but_cannot_go_on_for_ever),
      HOST_TEST(growth_reaches_the_memory_limit),
      HOST_TEST(copies_for_other_states_are_held_to_the_limit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
