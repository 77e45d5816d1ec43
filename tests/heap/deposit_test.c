// The scripts that a state brings into the process count against its own lua_Alloc.
#include "support/host.h"
#include "support/new_state.h"

enum { CAP_BYTES = 1 << 20 };

static void *allocate_under_cap(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  size_t *used_bytes = data;
  if (!block) old_bytes = 0;
  if (new_bytes > old_bytes && *used_bytes + new_bytes - old_bytes > CAP_BYTES) return NULL;
  *used_bytes += new_bytes - old_bytes;
  if (new_bytes) return realloc(block, new_bytes);
  free(block);
  return NULL;
}

static lua_State *open_capped(size_t *used_bytes) {
  lua_State *L = new_state_with(allocate_under_cap, used_bytes);
  luaL_openlibs(L);
  return L;
}

// Runs `fill`, which keeps code in `kept` until it fails. The cache may keep one more chunk.
static void assert_capped(const char *fill) {
  size_t used_bytes = 0;
  uint64_t before = host_counter("memory.scripts");
  lua_State *L = open_capped(&used_bytes);
  assert_runs(L, "kept, body = {}, ('a = a * 3 + 1 '):rep(500)");
  assert_int_equal(luaL_loadstring(L, fill), LUA_OK);
  assert_int_not_equal(lua_pcall(L, 0, 0, 0), LUA_OK);
  assert_non_null(strstr(lua_tostring(L, -1), "not enough memory"));
  assert_true(host_counter("memory.scripts") < before + CAP_BYTES * 5 / 4);
  lua_pushnil(L);
  lua_setglobal(L, "kept");
  lua_gc(L, LUA_GCCOLLECT);
  assert_true(used_bytes < CAP_BYTES / 4);
  assert_runs(L, "assert(load('local a = 0 ' .. body))()");
  lua_close(L);
  assert_int_equal(used_bytes, 0);
}

static void loaded_chunks_count(void **state) {
  (void)state;
  assert_capped("for i = 1, 1000 do kept[i] = assert(load('local a = ' .. i .. ' ' .. body)) end");
}

static void bytecode_that_is_made_later_counts(void **state) {
  (void)state;
  assert_capped(
      "for i = 1, 50 do kept[i] = assert(load('return function(a) ' .. body .. 'end --' .. i))() "
      "end "
      "for i = 1, 50 do kept[i](0) end");
}

static void the_text_from_a_reader_counts(void **state) {
  (void)state;
  assert_capped(
      "local left = 10000 assert(load(function() left = left - 1 return left > 0 and body or nil "
      "end))");
}

static void a_shared_script_counts_for_one_state_at_a_time(void **state) {
  (void)state;
  static const char source[] =
      "kept = load('local a = 0 ' .. ('a = a + 1 '):rep(5000)) collectgarbage()";
  size_t first_bytes = 0, second_bytes = 0;
  lua_State *first = open_capped(&first_bytes), *second = open_capped(&second_bytes);
  assert_runs(first, source);
  assert_runs(second, source);
  assert_true(first_bytes > second_bytes + 150000);
  size_t sponsor_bytes = first_bytes;
  lua_close(first);
  assert_runs(second, "collectgarbage() local _ = ('x'):rep(5000)");
  assert_true(second_bytes > sponsor_bytes - 20000);
  lua_close(second);
  assert_int_equal(first_bytes + second_bytes, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(loaded_chunks_count),
      cmocka_unit_test(bytecode_that_is_made_later_counts),
      cmocka_unit_test(the_text_from_a_reader_counts),
      cmocka_unit_test(a_shared_script_counts_for_one_state_at_a_time),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
