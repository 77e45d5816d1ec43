// A hook that only counts takes a shorter path, which must meet the same instructions.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lauxlib.h"
#include "lualib.h"

static const char WORK[] =
    "local object = setmetatable({}, {__index = function(_, key) return key end})\n"
    "local function absolute(...) return math.abs(...) end\n"
    "for _, item in pairs({1, 2, 3, x = 4}) do\n"
    "  for _ in ipairs({item, item}) do\n"
    "    local _ <close> = nil\n"
    "    if object[item] > 2 then pcall(absolute, item) end\n"
    "  end\n"
    "end";

static int event_count;

static void count_event(lua_State *L, lua_Debug *record) {
  (void)L;
  event_count += record->event == LUA_HOOKCOUNT;
}

static int count_events(int other_mask, int period) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  event_count = 0;
  lua_sethook(L, count_event, LUA_MASKCOUNT | other_mask, period);
  assert_false(luaL_dostring(L, WORK));
  lua_close(L);
  return event_count;
}

static void every_period_and_mask_counts_alike(void **state) {
  (void)state;
  int instruction_count = count_events(0, 1);
  assert_true(instruction_count > 100);
  for (int period = 2; period < 8; period++) {
    assert_int_equal(count_events(0, period), instruction_count / period);
    assert_int_equal(count_events(LUA_MASKLINE | LUA_MASKRET, period), instruction_count / period);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_period_and_mask_counts_alike)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
