// Every function that the manual annotates with `-` raises no error, even when the allocator and
// the process have no memory to give and the C calls are nested to their limit.
#include "base/memory.h"
#include "support/host.h"
#include "support/new_state.h"
#include "vm/errors.h"

// The arguments that each case gets. METATABLE has __gc, and is registered under TYPE_NAME.
// FUNCTION has an upvalue and has never run. SUSPENDED has a variable to close.
enum { TABLE = 1, METATABLE, FUNCTION, NUMERAL, SUSPENDED, FRESH, FINISHED, USERDATA, C_CLOSURE };

// No cache of the heap has a string this long.
#define TYPE_NAME "a type whose name is too long to be a short string"

static const char arguments_source[] =
    "local upvalue, suspended = 1, coroutine.create(function()\n"
    "  local _ <close> = setmetatable({}, { __close = function() return {} end })\n"
    "  coroutine.yield()\n"
    "end)\n"
    "local finished = coroutine.create(type)\n"
    "coroutine.resume(suspended) coroutine.resume(finished, 1)\n"
    "return { 1, 2, field = 3 }, { __gc = type }, function(named) return { upvalue } end,\n"
    "  ('0'):rep(100) .. '.5', suspended, coroutine.create(function() return {} end), finished";

static bool refuses;
static int reference;  // in the registry
static int open_call_count;

static void *allocate(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  (void)data, (void)old_bytes;
  if (new_bytes) return refuses ? NULL : realloc(block, new_bytes);
  free(block);
  return NULL;
}

// ---- Callbacks ----

static int make_table(lua_State *L) {
  lua_newtable(L);
  return 1;
}

static int go_on(lua_State *L, int status, lua_KContext context) {
  (void)L, (void)status, (void)context;
  return 0;
}

// Each level catches what the next would raise, so they are counted instead.
static int nest_continuations(lua_State *L) {
  open_call_count++;
  lua_pushcfunction(L, nest_continuations);
  lua_pcallk(L, 0, 0, 0, 0, go_on);
  open_call_count--;
  return 0;
}

static const char *read_without_end(lua_State *L, void *data, size_t *size_bytes) {
  (void)L, (void)data;
  *size_bytes = 4;
  return "a=1 ";
}

static int discard(lua_State *L, const void *bytes, size_t size_bytes, void *data) {
  (void)L, (void)bytes, (void)size_bytes, (void)data;
  return 0;
}

static int dump_with_process_memory(lua_State *L) {
  memory_set_limit(0);
  int outcome = lua_dump(L, discard, NULL, 0);
  memory_set_limit(1);
  return outcome;
}

static lua_Debug *innermost(lua_State *L, lua_Debug *record) {
  assert_true(lua_getstack(L, 0, record));
  return record;
}

// ---- The cases ----

#define PUSH(index) lua_pushvalue(L, index)
#define THREAD(index) lua_tothread(L, index)
#define RECORD innermost(L, &(lua_Debug){0})
#define BUFFER (luaL_buffinit(L, &buffer), &buffer)
#define COUNT (&(int){0})

// Macros that only compare the result of lua_type() are left to that. The cases that free memory
// come last, and lua_close() after them all.
// clang-format off
#define CASES(X)                                                                                   \
  X(lua_absindex,       lua_absindex(L, -1))                                                       \
  X(lua_atpanic,        lua_atpanic(L, NULL))                                                      \
  X(lua_checkstack,     assert_false(lua_checkstack(L, 100000) || lua_checkstack(L, 2000000)))     \
  X(lua_copy,           lua_copy(L, TABLE, NUMERAL))                                               \
  X(lua_dump,           PUSH(FUNCTION); assert_int_equal(lua_dump(L, discard, NULL, 0), LUA_ERRMEM)) \
  X(lua_getallocf,      lua_getallocf(L, NULL))                                                    \
  X(lua_getextraspace,  *(void **)lua_getextraspace(L) = NULL)                                     \
  X(lua_gethook,        lua_gethook(L); lua_gethookcount(L); lua_gethookmask(L))                   \
  X(lua_getiuservalue,  lua_getiuservalue(L, USERDATA, 1); lua_getiuservalue(L, USERDATA, 9))      \
  X(lua_getlocal,       lua_getlocal(L, RECORD, 1); PUSH(FUNCTION); lua_getlocal(L, NULL, 1))      \
  X(lua_getmetatable,   lua_getmetatable(L, NUMERAL))                                              \
  X(lua_getstack,       lua_getstack(L, 1000, RECORD))                                             \
  X(lua_gettop,         lua_gettop(L))                                                             \
  X(lua_getupvalue,     lua_getupvalue(L, FUNCTION, 1); lua_getupvalue(L, C_CLOSURE, 1))           \
  X(lua_insert,         lua_insert(L, 1); lua_remove(L, 1); lua_replace(L, 1); lua_rotate(L, 1, 3)) \
  X(lua_iscfunction,    lua_iscfunction(L, C_CLOSURE); lua_isuserdata(L, USERDATA))                \
  X(lua_isnumber,       lua_isnumber(L, NUMERAL); lua_isinteger(L, NUMERAL); lua_isstring(L, 1))   \
  X(lua_isyieldable,    lua_isyieldable(L))                                                        \
  X(lua_load,           assert_true(lua_load(L, read_without_end, NULL, "=endless", NULL)))        \
  X(lua_newstate,       assert_null(new_state_with(allocate, NULL)))                                 \
  X(lua_pcall,          PUSH(FUNCTION); assert_true(lua_pcall(L, 0, 0, C_CLOSURE)))                \
  X(lua_pcallk,         nest_continuations(L); assert_int_equal(open_call_count, 0))               \
  X(lua_pushboolean,    lua_pushboolean(L, 1); lua_pushnil(L); luaL_pushfail(L))                   \
  X(lua_pushcfunction,  lua_pushcfunction(L, make_table); lua_pushlightuserdata(L, L))             \
  X(lua_pushglobaltable, lua_pushglobaltable(L); lua_pushthread(L))                                \
  X(lua_pushinteger,    lua_pushinteger(L, LUA_MAXINTEGER); lua_pushnumber(L, 0.5))                \
  X(lua_rawequal,       lua_rawequal(L, NUMERAL, TABLE); lua_rawlen(L, TABLE))                     \
  X(lua_rawget,         PUSH(NUMERAL); lua_rawget(L, TABLE))                                       \
  X(lua_rawgeti,        lua_rawgeti(L, TABLE, 9); lua_rawgetp(L, TABLE, L))                        \
  X(lua_resume,         assert_true(lua_resume(THREAD(FINISHED), L, 0, COUNT) > LUA_YIELD);        \
                        assert_true(lua_resume(THREAD(FRESH), L, 0, COUNT) > LUA_YIELD))           \
  X(lua_setallocf,      lua_setallocf(L, allocate, NULL))                                          \
  X(lua_sethook,        lua_sethook(L, NULL, 0, 0))                                                \
  X(lua_setiuservalue,  PUSH(TABLE); lua_setiuservalue(L, USERDATA, 1))                            \
  X(lua_setlocal,       PUSH(TABLE); lua_setlocal(L, RECORD, 1))                                   \
  X(lua_setmetatable,   PUSH(METATABLE); lua_setmetatable(L, TABLE))                               \
  X(lua_setupvalue,     PUSH(TABLE); lua_setupvalue(L, FUNCTION, 1))                               \
  X(lua_setwarnf,       lua_setwarnf(L, NULL, NULL); lua_warning(L, "unheard", 0))                 \
  X(lua_status,         lua_status(L); lua_version(L))                                             \
  X(lua_stringtonumber, lua_stringtonumber(L, "0x.8p1"))                                           \
  X(lua_toboolean,      lua_toboolean(L, TABLE); lua_tocfunction(L, C_CLOSURE))                    \
  X(lua_tonumberx,      lua_tonumberx(L, NUMERAL, NULL); lua_tointegerx(L, NUMERAL, NULL))         \
  X(lua_topointer,      lua_rawgeti(L, METATABLE, 1); assert_non_null(lua_topointer(L, -1)))       \
  X(lua_touserdata,     lua_touserdata(L, USERDATA); lua_tothread(L, FRESH))                       \
  X(lua_type,           lua_typename(L, lua_type(L, lua_upvalueindex(1))); luaL_typename(L, 1))    \
  X(lua_upvalueid,      lua_upvalueid(L, FUNCTION, 1); lua_upvaluejoin(L, FUNCTION, 1, FUNCTION, 1)) \
  X(lua_xmove,          lua_xmove(L, THREAD(FINISHED), 1))                                         \
  X(luaL_buffinit,      luaL_Buffer buffer; luaL_addsize(BUFFER, 2); luaL_buffsub(&buffer, 1))     \
  X(luaL_dostring,      assert_true(luaL_dostring(L, "return {}")))                                \
  X(luaL_loadbufferx,   assert_true(luaL_loadbufferx(L, "?", 1, "=wrong", "b")))                   \
  X(luaL_setmetatable,  PUSH(USERDATA); luaL_setmetatable(L, TYPE_NAME);                           \
                        assert_non_null(luaL_testudata(L, USERDATA, TYPE_NAME)))                   \
  X(luaL_unref,         luaL_unref(L, LUA_REGISTRYINDEX, reference))                               \
  X(lua_dump_to_writer, PUSH(FUNCTION); assert_int_equal(dump_with_process_memory(L), 0))          \
  X(lua_closethread,    assert_true(lua_closethread(THREAD(SUSPENDED), L)))                        \
  X(lua_resetthread,    lua_resetthread(THREAD(FRESH)))                                            \
  X(lua_gc,             lua_gc(L, LUA_GCGEN, 0, 0); lua_gc(L, LUA_GCSTEP, 0);                      \
                        lua_gc(L, LUA_GCINC, 0, 0, 0); lua_gc(L, LUA_GCCOLLECT))
// clang-format on

#define AS_FUNCTION(name, ...)          \
  static int try_##name(lua_State *L) { \
    (void)L;                            \
    __VA_ARGS__;                        \
    return 0;                           \
  }
CASES(AS_FUNCTION)
#undef AS_FUNCTION

#define AS_ROW(name, ...) {#name, try_##name},
static const luaL_Reg cases[] = {CASES(AS_ROW)};
#undef AS_ROW

// ---- Running them with no memory ----

enum { HOARD_CAPACITY = 1 << 16, LARGEST_HOARDED_BYTES = 600 };
static lua_Integer hoarded_count;

// Fills the hoard, its first argument, with strings of the given length until that fails.
static int hoard_strings(lua_State *L) {
  char text[LARGEST_HOARDED_BYTES] = {0};
  while (hoarded_count < HOARD_CAPACITY) {
    memcpy(text, &hoarded_count, sizeof hoarded_count);
    lua_pushlstring(L, text, (size_t)lua_tointeger(L, 2));
    lua_rawseti(L, 1, ++hoarded_count);
  }
  return 0;
}

static int hoard_tables(lua_State *L) {
  while (hoarded_count < HOARD_CAPACITY) {
    lua_newtable(L);
    lua_rawseti(L, 1, ++hoarded_count);
  }
  return 0;
}

static void hoard(lua_State *L, lua_CFunction function, int length) {
  lua_pushcfunction(L, function);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &hoarded_count);
  lua_pushinteger(L, length);
  assert_int_equal(lua_pcall(L, 2, 0, 0), LUA_ERRMEM);
  lua_pop(L, 1);
}

// The heap serves objects from pages that it already has, so those must be filled too.
static void use_up_memory(lua_State *L) {
  refuses = true;
  memory_set_limit(1);
  hoarded_count = 0;
  hoard(L, hoard_tables, 0);
  for (int length = 7; length < LARGEST_HOARDED_BYTES; length += 8) hoard(L, hoard_strings, length);
}

static int run_cases(lua_State *L) {
  luaL_checkstack(L, 100, NULL);
  use_up_memory(L);
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    lua_pushcfunction(L, cases[i].func);
    for (int index = TABLE; index <= C_CLOSURE; index++) PUSH(index);
    if (lua_pcallk(L, C_CLOSURE, 0, 0, 0, go_on) != LUA_OK) {
      fail_msg("%s raised '%s'", cases[i].name, lua_tostring(L, -1));
    }
  }
  return 0;
}

// The cases run one level further in, which is the last that is allowed.
static int run_cases_at_limit(lua_State *L) {
  if (L->c_depth == C_DEPTH_LIMIT - 2) return run_cases(L);
  lua_pushcfunction(L, run_cases_at_limit);
  lua_insert(L, 1);
  lua_call(L, C_CLOSURE, 0);
  return 0;
}

static void push_arguments(lua_State *L) {
  assert_runs(L, arguments_source);
  lua_newuserdatauv(L, 8, 1);
  lua_pushnil(L);
  lua_pushcclosure(L, make_table, 1);
  // A short string that C has never seen.
  assert_runs(L, "return ('un'):rep(2) .. 'seen'");
  lua_rawseti(L, METATABLE, 1);
  lua_pushlstring(L, TYPE_NAME, strlen(TYPE_NAME));
  PUSH(METATABLE);
  lua_rawset(L, LUA_REGISTRYINDEX);
  PUSH(TABLE);
  reference = luaL_ref(L, LUA_REGISTRYINDEX);
  lua_createtable(L, HOARD_CAPACITY, 0);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &hoarded_count);
}

// Makes the thread's first continuation while there is memory for it.
static int prepare_continuations(lua_State *L) {
  lua_pushcfunction(L, make_table);
  return lua_pcallk(L, 0, 0, 0, 0, go_on);
}

static void assert_nothing_raises(lua_CFunction run, bool in_coroutine) {
  lua_State *L = new_state_with(allocate, NULL);
  luaL_openlibs(L);
  push_arguments(L);
  lua_State *thread = in_coroutine ? lua_newthread(L) : L;
  if (in_coroutine) {
    lua_insert(L, 1);
    lua_pushcfunction(thread, prepare_continuations);
    assert_int_equal(lua_resume(thread, L, 0, COUNT), LUA_OK);
    lua_xmove(L, thread, C_CLOSURE);
  }
  lua_pushcfunction(thread, run);
  lua_insert(thread, 1);
  int status =
      in_coroutine ? lua_resume(thread, L, C_CLOSURE, COUNT) : lua_pcall(L, C_CLOSURE, 0, 0);
  assert_int_equal(status, LUA_OK);
  // With no panic function, an error from this would abort.
  lua_close(L);
}

static int allow_memory(void **state) {
  (void)state;
  refuses = false;
  memory_set_limit(0);
  return 0;
}

static void on_the_main_thread(void **state) {
  (void)state;
  assert_nothing_raises(run_cases, false);
}

static void in_a_coroutine(void **state) {
  (void)state;
  assert_nothing_raises(run_cases, true);
}

static void at_the_limit_of_c_calls(void **state) {
  (void)state;
  assert_nothing_raises(run_cases_at_limit, false);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_teardown(on_the_main_thread, allow_memory),
      cmocka_unit_test_teardown(in_a_coroutine, allow_memory),
      cmocka_unit_test_teardown(at_the_limit_of_c_calls, allow_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
