// What patterns compile to, and how they are shared.
#include "lib/pattern_cache.h"

#include <setjmp.h>

#include <cmocka.h>

#include "base/counters.h"
#include "base/memory.h"
#include "lualib.h"

static bool run_in_new_state(const char *source) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  bool has_failed = luaL_dostring(L, source);
  if (has_failed) print_error("%s\n", lua_tostring(L, -1));
  lua_close(L);
  return !has_failed;
}

static const Pattern *compile(lua_State *L, const char *source, PatternScratch *scratch) {
  lua_pushstring(L, source);
  return pattern_compile_unshared(L, L->top[-1].as.string, true, scratch);
}

static void repetitions_backtrack_only_where_it_can_help(void **state) {
  (void)state;
  static const struct {
    const char *source;
    ItemKind first_kind;
  } cases[] = {{"%a+", ITEM_SPAN},    {"%a*()%s*=", ITEM_SPAN}, {"%a*%s*x", ITEM_GREEDY},
               {".-$", ITEM_SPAN},    {"%a-", ITEM_LAZY},       {"%w+%f[%W]", ITEM_SPAN},
               {"%-?%d", ITEM_MAYBE}, {"a?a", ITEM_OPTIONAL},   {".*%1", ITEM_SPAN}};
  lua_State *L = luaL_newstate();
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    PatternScratch scratch;
    assert_int_equal(compile(L, cases[i].source, &scratch)->items[0].kind, cases[i].first_kind);
  }
  lua_close(L);
}

static void searches_know_where_to_start(void **state) {
  (void)state;
  lua_State *L = luaL_newstate();
  PatternScratch scratch;
  assert_int_equal(compile(L, "(%$%b{})", &scratch)->start.only_byte, '$');
  assert_int_equal(compile(L, "a?b", &scratch)->start.only_byte, -1);
  assert_int_equal(compile(L, "<.->", &scratch)->items[1].rest.only_byte, '>');
  assert_true(compile(L, "[^\n]+", &scratch)->is_one_class &&
              compile(L, "%S", &scratch)->is_one_class);
  assert_false(compile(L, "%s*", &scratch)->is_one_class ||
               compile(L, "^%s", &scratch)->is_one_class);
  assert_int_equal(compile(L, "(%s+)$", &scratch)->leading_run, 1);
  assert_int_equal(compile(L, "(%a+) %1", &scratch)->leading_run, -1);
  lua_close(L);
}

static void *match_many(void *L) {
  return luaL_dostring(
             L,
             "for i = 1, 20 do"
             "  for _ = 1, 500 do assert(('x' .. i):match('^%a(' .. i .. ')$') == tostring(i)) end "
             "end")
             ? NULL
             : L;
}

static lua_State *open_state_that_never_collects(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  lua_gc(L, LUA_GCSTOP);
  return L;
}

static void threads_share_each_pattern_once(void **state) {
  (void)state;
  uint64_t before = counter_value(COUNTER_PATTERNS_SHARED);
  pthread_t threads[4];
  void *states[COUNT_OF(threads)];
  for (size_t i = 0; i < COUNT_OF(threads); i++) {
    assert_int_equal(
        pthread_create(&threads[i], NULL, match_many, open_state_that_never_collects()), 0);
  }
  for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], &states[i]);
  for (size_t i = 0; i < COUNT_OF(threads); i++) {
    assert_non_null(states[i]);
    lua_close(states[i]);
  }
  assert_int_equal(counter_value(COUNTER_PATTERNS_SHARED) - before, 20);
}

static void computed_patterns_take_half_the_room_while_they_are_used(void **state) {
  (void)state;
  size_t before = memory_in_use_bytes(MEMORY_PATTERNS);
  lua_State *L = open_state_that_never_collects();
  assert_false(luaL_dostring(L,
                             "for i = 1, 1000 do"
                             "  local source = ('%a?'):rep(100) .. i"
                             "  for _ = 1, 30 do assert(string.find(i, source)) end "
                             "end"));
  assert_in_range(memory_in_use_bytes(MEMORY_PATTERNS), DEFAULT_PATTERN_LIMIT_BYTES * 45 / 100,
                  DEFAULT_PATTERN_LIMIT_BYTES / 2);
  assert_true(counter_value(COUNTER_PATTERNS_REFUSED) > 0);
  lua_gc(L, LUA_GCCOLLECT);
  assert_int_equal(memory_in_use_bytes(MEMORY_PATTERNS), before);
  lua_close(L);
}

// Such a pattern compiles to a few items, so nearly all of its memory is the atom of its text.
static void the_text_of_a_long_pattern_counts_toward_the_limit(void **state) {
  (void)state;
  lua_State *L = open_state_that_never_collects();
  size_t before = memory_in_use_bytes(MEMORY_PATTERNS) + memory_in_use_bytes(MEMORY_ATOMS);
  assert_false(luaL_dostring(L,
                             "for i = 1, 300 do"
                             "  local source = ('x'):rep(20000) .. i .. '$'"
                             "  for _ = 1, 50 do assert(not string.find('', source)) end "
                             "end"));
  size_t after = memory_in_use_bytes(MEMORY_PATTERNS) + memory_in_use_bytes(MEMORY_ATOMS);
  assert_in_range(after - before, DEFAULT_PATTERN_LIMIT_BYTES * 45 / 100,
                  DEFAULT_PATTERN_LIMIT_BYTES * 55 / 100);
  lua_close(L);
}

// The replacement function collects while the pattern is in use, and nothing else refers to that.
static void a_pattern_outlasts_the_search_that_uses_it(void **state) {
  (void)state;
  uint64_t before = counter_value(COUNTER_PATTERNS_SHARED);
  assert_true(run_in_new_state(
      "local source = ('%a'):rep(30) "
      "for _ = 1, 200 do string.find('', source) end "
      "local _, count = ('x'):rep(90):gsub(source, function() collectgarbage() end) "
      "assert(count == 3)"));
  assert_int_equal(counter_value(COUNTER_PATTERNS_SHARED), before + 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(repetitions_backtrack_only_where_it_can_help),
      cmocka_unit_test(searches_know_where_to_start),
      cmocka_unit_test(threads_share_each_pattern_once),
      cmocka_unit_test(computed_patterns_take_half_the_room_while_they_are_used),
      cmocka_unit_test(the_text_of_a_long_pattern_counts_toward_the_limit),
      cmocka_unit_test(a_pattern_outlasts_the_search_that_uses_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
