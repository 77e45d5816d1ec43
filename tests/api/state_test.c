// Whole states: their defaults, collector, warnings and chunks.
#include "base/dialect.h"
#include "support/host.h"

static void **extra_space(lua_State *L) { return lua_getextraspace(L); }

static void the_registry_and_extra_space_are_where_hosts_look(void **state) {
  lua_State *L = *state;
  assert_int_equal(lua_version(L), DIALECT(504, 505));
  luaL_checkversion(L);
  *extra_space(L) = state;
  lua_State *thread = lua_newthread(L);
  assert_ptr_equal(*extra_space(thread), state);
  *extra_space(thread) = NULL;
  assert_ptr_equal(*extra_space(lua_newthread(thread)), state);
  lua_rawgeti(thread, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  assert_ptr_equal(lua_tothread(thread, -1), L);
  assert_false(lua_pushthread(thread));

  assert_runs(L, "return { answer = 42 }");
  lua_rawseti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
  lua_getglobal(L, "answer");
  assert_runs(L, "return answer, print");
  assert_stack(L, "thread 42 42 nil");
}

static void the_collector_obeys(void **state) {
  lua_State *L = *state;
  assert_int_equal(lua_gc(L, LUA_GCGEN, 0, 0), LUA_GCINC);
  assert_int_equal(lua_gc(L, LUA_GCINC, 0, 0, 0), LUA_GCGEN);
  lua_gc(L, LUA_GCSTOP);
  assert_false(lua_gc(L, LUA_GCISRUNNING));
  int before_kilobytes = lua_gc(L, LUA_GCCOUNT);
  assert_runs(L, "for _ = 1, 10 do local _ = ('x'):rep(102400) end");
  assert_in_range(lua_gc(L, LUA_GCCOUNT) - before_kilobytes, 1000, 1100);
  assert_in_range(lua_gc(L, LUA_GCCOUNTB), 0, 1023);
  lua_gc(L, LUA_GCCOLLECT);
  assert_in_range(lua_gc(L, LUA_GCCOUNT), 1, before_kilobytes + 10);
  lua_gc(L, LUA_GCRESTART);
  assert_true(lua_gc(L, LUA_GCISRUNNING));
}

static void note_warning(void *log, const char *piece, int continues) {
  sprintf((char *)log + strlen(log), "%s%s", piece, continues ? "" : ";");
}

static void closing_runs_variables_then_finalizers(void **state) {
  (void)state;
  char log[256] = "";
  lua_State *L = host_open();
  lua_setwarnf(L, note_warning, log);
  lua_warning(L, "a", true);
  assert_runs(L,
              "warn('b', 'c') "
              "older = setmetatable({}, { __gc = function() warn 'older' end }) "
              "newer = setmetatable({}, { __gc = function() error('newer', 0) end }) "
              "return setmetatable({}, { __close = function() warn 'closed' end })");
  lua_toclose(L, -1);
  lua_close(lua_newthread(L));
  assert_string_equal(log, "abc;closed;error in __gc (newer);older;");
}

typedef struct Chunk {
  char bytes[1024];
  size_t length, position;
} Chunk;

static int write_piece(lua_State *L, const void *bytes, size_t length, void *data) {
  (void)L;
  Chunk *chunk = data;
  if (!chunk) return 9;
  if (length) memcpy(chunk->bytes + chunk->length, bytes, length);
  chunk->length += length;
  return 0;
}

static const char *read_one_byte(lua_State *L, void *data, size_t *length) {
  (void)L;
  Chunk *chunk = data;
  *length = chunk->position < chunk->length;
  return chunk->bytes + chunk->position++;
}

static void chunks_go_out_and_come_back(void **state) {
  lua_State *L = *state;
  Chunk source = {"return math.max(1, 2)", 21, 0}, binary = {0};
  assert_int_equal(lua_load(L, read_one_byte, &source, NULL, "t"), LUA_OK);
  assert_int_equal(lua_dump(L, write_piece, NULL, false), 9);
  assert_int_equal(lua_dump(L, write_piece, &binary, true), 0);
  assert_int_equal(lua_load(L, read_one_byte, &binary, "=binary", "b"), LUA_OK);
  lua_call(L, 0, 1);
  assert_int_equal(luaL_loadbufferx(L, binary.bytes, binary.length, "=binary", "t"), LUA_ERRSYNTAX);
  assert_stack(L, "function 2 attempt to load a binary chunk (mode is 't')");
  assert_int_equal(luaL_loadfile(L, "/"), LUA_ERRFILE);
  lua_pushcfunction(L, lua_gettop);
  assert_int_not_equal(lua_dump(L, write_piece, &binary, false), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(the_registry_and_extra_space_are_where_hosts_look),
      HOST_TEST(the_collector_obeys),
      cmocka_unit_test(closing_runs_variables_then_finalizers),
      HOST_TEST(chunks_go_out_and_come_back),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
