// Where the C API of Lua 5.5 differs from that of 5.4, apart from its external strings.
#include <unistd.h>

#include "support/host.h"

// What a program that was compiled with PUC Lua's headers has baked in.
_Static_assert(LUA_REGISTRYINDEX == -(INT_MAX / 2 + 1000) && LUA_RIDX_MAINTHREAD == 3, "indexes");
_Static_assert(sizeof(lua_Debug) == 144 && offsetof(lua_Debug, extraargs) == 63 &&
                   offsetof(lua_Debug, ftransfer) == 68 && offsetof(lua_Debug, short_src) == 76,
               "lua_Debug");
_Static_assert(sizeof(luaL_Buffer) == 1056, "luaL_Buffer");
_Static_assert(LUA_GCISRUNNING == 6 && LUA_GCGEN == 7 && LUA_GCINC == 8 && LUA_GCPARAM == 9, "gc");

static void references_keep_clear_of_the_fixed_entries(void **state) {
  lua_State *L = *state;
  for (int key = 1; key <= LUA_RIDX_LAST; key++) {
    static const int types[] = {0, LUA_TBOOLEAN, LUA_TTABLE, LUA_TTHREAD};
    assert_int_equal(lua_rawgeti(L, LUA_REGISTRYINDEX, key), types[key]);
  }
  assert_int_equal(luaL_ref(L, LUA_REGISTRYINDEX), LUA_RIDX_LAST + 1);
  lua_settop(L, 0);
  lua_newtable(L);
  for (int expected = 2; expected <= 4; expected++) {
    lua_pushinteger(L, 0);
    assert_int_equal(luaL_ref(L, 1), expected);
  }
  luaL_unref(L, 1, 3);
  lua_pushinteger(L, 0);
  assert_int_equal(luaL_ref(L, 1), 3);
}

static void numbers_become_c_strings(void **state) {
  lua_State *L = *state;
  char text[LUA_N2SBUFFSZ];
  assert_runs(L, "return -12, 0.1 + 0.2, '3'");
  assert_int_equal(lua_numbertocstring(L, 1, text), sizeof "-12");
  assert_string_equal(text, "-12");
  assert_int_equal(lua_numbertocstring(L, 2, text), sizeof "0.30000000000000004");
  assert_string_equal(text, lua_pushfstring(L, "%f", 0.1 + 0.2));
  assert_int_equal(lua_numbertocstring(L, 3, text), 0);
  assert_int_equal(lua_numbertocstring(L, 9, text), 0);
}

static void each_bit_selects_its_library(void **state) {
  (void)state;
  static const char *const names[] = {"_G",   "package", "coroutine", "debug", "io",
                                      "math", "os",      "string",    "table", "utf8"};
  for (int chosen = 0; chosen < 10; chosen++) {
    lua_State *L = luaL_newstate();
    luaL_openselectedlibs(L, 1 << chosen, 0);
    assert_int_equal(lua_gettop(L), 0);
    for (int i = 0; i < 10; i++) {
      assert_int_equal(lua_getglobal(L, names[i]), i == chosen ? LUA_TTABLE : LUA_TNIL);
    }
    lua_close(L);
  }
  lua_State *L = luaL_newstate();
  luaL_openselectedlibs(L, LUA_GLIBK | LUA_LOADLIBK, LUA_LOADLIBK | LUA_STRLIBK);
  assert_runs(L,
              "assert(not string and not package.preload.package and not package.preload.io)\n"
              "assert(require('string').rep('a', 2) == 'aa' and not string)");
  lua_close(L);
}

static int open_some_in_the_sandbox(void *data) {
  (void)data;
  if (apolune_setoption("--sandbox")) return 2;
  lua_State *L = luaL_newstate();
  luaL_openselectedlibs(L, LUA_GLIBK | LUA_LOADLIBK | LUA_IOLIBK, LUA_OSLIBK | LUA_DBLIBK);
  bool is_safe = host_try(L,
                          "assert(os.time and not (os.execute or io or dofile or string))\n"
                          "assert(not next(package.preload) and #package.searchers == 1)");
  lua_close(L);
  return !is_safe;
}

// It comes first, while the options can still be set.
static void the_sandbox_option_covers_a_selection(void **state) {
  (void)state;
  assert_int_equal(host_in_child(open_some_in_the_sandbox, NULL), 0);
}

static void the_collector_keeps_its_parameters(void **state) {
  lua_State *L = *state;
  static const int defaults[LUA_GCPN] = {20, 50, 70, 250, 200, 9600};
  for (int i = 0; i < LUA_GCPN; i++) {
    assert_int_equal(lua_gc(L, LUA_GCPARAM, i, 300 + i), defaults[i]);
  }
  assert_int_equal(lua_gc(L, LUA_GCGEN), LUA_GCINC);
  assert_int_equal(lua_gc(L, LUA_GCINC), LUA_GCGEN);
  for (int i = 0; i < LUA_GCPN; i++) assert_int_equal(lua_gc(L, LUA_GCPARAM, i, -1), 300 + i);
  assert_int_equal(lua_gc(L, LUA_GCPARAM, LUA_GCPN, 1), -1);
  lua_gc(L, LUA_GCCOLLECT);
  assert_false(lua_gc(L, LUA_GCSTEP, (size_t)1000));
  assert_true(lua_gc(L, LUA_GCSTEP, (size_t)1 << 40));
}

typedef struct Dump {
  char bytes[1000];
  size_t size_bytes;
  int end_count;
  int answer;
} Dump;

static int collect_dump(lua_State *L, const void *bytes, size_t size_bytes, void *data) {
  (void)L;
  Dump *dump = data;
  assert_int_equal(dump->end_count, 0);
  assert_true(bytes || size_bytes == 0);
  if (bytes) memcpy(dump->bytes + dump->size_bytes, bytes, size_bytes);
  dump->size_bytes += size_bytes;
  dump->end_count += !bytes;
  return dump->answer;
}

static void a_dump_signals_its_end_and_loads_as_fixed(void **state) {
  lua_State *L = *state;
  luaL_loadstring(L, "return 6 * 7");
  Dump dump = {0}, refused = {.answer = 7};
  assert_int_equal(lua_dump(L, collect_dump, &refused, false), 7);
  assert_int_equal(refused.end_count, 0);
  assert_int_equal(lua_dump(L, collect_dump, &dump, false), 0);
  assert_int_equal(dump.end_count, 1);
  lua_settop(L, 0);
  assert_int_equal(luaL_loadbufferx(L, dump.bytes, dump.size_bytes, "=dump", "B"), LUA_OK);
  lua_call(L, 0, 1);
  assert_int_equal(luaL_loadbufferx(L, "return", 6, "=text", "B"), LUA_ERRSYNTAX);
  assert_stack(L, "42 attempt to load a text chunk (mode is 'B')");
}

static const char *push_with_list(lua_State *L, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = lua_pushvfstring(L, format, arguments);
  va_end(arguments);
  return text;
}

static char large_text[2 << 20];

static int push_large_text(lua_State *L) {
  lua_pushfstring(L, "%s", large_text);
  return 1;
}

static void only_the_variadic_format_raises(void **state) {
  lua_State *L = *state;
  assert_string_equal(push_with_list(L, "%d%y%", 1), "1%y%");
  memset(large_text, 'x', sizeof large_text - 1);
  apolune_setmemorylimit(L, 1 << 20);
  assert_null(push_with_list(L, "%s", large_text));
  assert_non_null(strstr(lua_tostring(L, 2), "memory"));
  lua_pushcfunction(L, push_large_text);
  assert_int_equal(lua_pcall(L, 0, 0, 0), LUA_ERRMEM);
}

static int close_own_thread(lua_State *L) { return lua_closethread(L, L); }

static int call_and_never_go_on(lua_State *L) {
  lua_pcall(L, 0, 0, 0);
  abort();
}

static lua_State *thread_that_closes_itself(lua_State *L, const char *closing) {
  lua_register(L, "close", close_own_thread);
  lua_register(L, "call", call_and_never_go_on);
  lua_State *thread = lua_newthread(L);
  luaL_loadstring(thread, lua_pushfstring(L,
                                          "local x <close> = setmetatable({}, { __close = "
                                          "function() %s end })\n"
                                          "call(function() call(close) end)",
                                          closing));
  return thread;
}

static void a_thread_closes_itself(void **state) {
  lua_State *L = *state;
  int count = -1;
  lua_State *thread = thread_that_closes_itself(L, "closed = 1");
  assert_int_equal(lua_resume(thread, L, 0, &count), LUA_OK);
  assert_true(count == 0 && lua_gettop(thread) == 0);

  thread = thread_that_closes_itself(L, "error('fault', 0)");
  assert_int_equal(lua_resume(thread, NULL, 0, &count), LUA_ERRRUN);
  assert_string_equal(lua_tostring(thread, -1), "fault");

  thread = thread_that_closes_itself(L, "closed = closed + 1");
  assert_int_equal(lua_pcall(thread, 0, 0, 0), LUA_OK);
  assert_int_equal(lua_gettop(thread), 0);
  assert_runs(thread, "assert(closed == 2)");
}

// The pieces that have been read count toward the limit, so they must be given back.
static void closing_while_a_reader_fails_ends_the_load(void **state) {
  lua_State *L = *state;
  apolune_setmemorylimit(L, 8 << 20);
  assert_runs(L,
              "local piece, count = (' '):rep(1 << 20), 0\n"
              "local closes = { __close = function() count = count + 1 coroutine.close() end }\n"
              "for _ = 1, 20 do\n"
              "  local has_read\n"
              "  assert(select('#', coroutine.wrap(load)(function()\n"
              "    if not has_read then has_read = true return piece end\n"
              "    local _ <close> = setmetatable({}, closes)\n"
              "    error 'unread'\n"
              "  end)) == 0)\n"
              "end\n"
              "assert(count == 20)");
}

static const char *close_and_read_nothing(lua_State *L, void *data, size_t *size_bytes) {
  lua_pushcfunction(L, close_own_thread);
  *(int *)data = lua_pcall(L, 0, 0, 0);
  *size_bytes = 0;
  return NULL;
}

static void closing_stops_at_the_outermost_call_of_a_reader(void **state) {
  lua_State *thread = lua_newthread(*state);
  int status = -1;
  assert_int_equal(lua_load(thread, close_and_read_nothing, &status, "=empty", NULL), LUA_OK);
  assert_int_equal(status, LUA_OK);
}

static int most_transferred;

static void note_transfer(lua_State *L, lua_Debug *record) {
  lua_getinfo(L, "r", record);
  if (record->ntransfer > most_transferred) most_transferred = record->ntransfer;
}

static void a_hook_sees_any_number_of_results(void **state) {
  lua_State *L = *state;
  lua_sethook(L, note_transfer, LUA_MASKRET, 0);
  assert_runs(L, "table.unpack({}, 1, 70000)");
  assert_int_equal(most_transferred, 70000);
}

static int warn_in_a_new_state(void *data) {
  dup2(fileno(data), STDERR_FILENO);
  lua_State *L = luaL_newstate();
  lua_warning(L, "heard", false);
  lua_close(L);
  return 0;
}

static void warnings_start_on(void **state) {
  (void)state;
  FILE *log = tmpfile();
  if (!log) abort();
  assert_int_equal(host_in_child(warn_in_a_new_state, log), 0);
  char line[40] = "";
  assert_true(pread(fileno(log), line, sizeof line - 1, 0) > 0);
  assert_string_equal(line, "Lua warning: heard\n");
  fclose(log);
}

static void a_state_can_be_made_from_the_auxiliary_parts(void **state) {
  (void)state;
  lua_State *L = lua_newstate(luaL_alloc, NULL, luaL_makeseed(NULL));
  luaL_openlibs(L);
  assert_runs(L, "assert(_VERSION == 'Lua 5.5')");
  assert_true(lua_version(L) == 505);
  lua_close(L);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_sandbox_option_covers_a_selection),
      HOST_TEST(references_keep_clear_of_the_fixed_entries),
      HOST_TEST(numbers_become_c_strings),
      cmocka_unit_test(each_bit_selects_its_library),
      HOST_TEST(the_collector_keeps_its_parameters),
      HOST_TEST(a_dump_signals_its_end_and_loads_as_fixed),
      HOST_TEST(only_the_variadic_format_raises),
      HOST_TEST(a_thread_closes_itself),
      HOST_TEST(closing_while_a_reader_fails_ends_the_load),
      HOST_TEST(closing_stops_at_the_outermost_call_of_a_reader),
      HOST_TEST(a_hook_sees_any_number_of_results),
      cmocka_unit_test(warnings_start_on),
      cmocka_unit_test(a_state_can_be_made_from_the_auxiliary_parts),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
