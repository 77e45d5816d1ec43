// The auxiliary library.
#include <errno.h>

#include "base/dialect.h"
#include "model/thread.h"
#include "support/host.h"

static int check_everything(lua_State *L) {
  static const char *const colours[] = {"red", "green", NULL};
  lua_Integer integer = luaL_checkinteger(L, 1) + luaL_optinteger(L, 2, 10);
  lua_Number number = luaL_optnumber(L, 3, 0.5);
  size_t length;
  const char *text = luaL_optlstring(L, 4, "none", &length);
  int colour = luaL_checkoption(L, 5, "green", colours);
  return luaL_error(L, "%I %f %s %d %d", integer, number, text, (int)length, colour);
}

static int check_shapes(lua_State *L) {
  luaL_checkany(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  luaL_checkudata(L, -1, LUA_FILEHANDLE);
  luaL_checkstack(L, STACK_SLOT_LIMIT, "greed");
  return 0;
}

static void arguments_are_converted_or_refused(void **state) {
#define BAD(number, reason) "bad argument #" #number " to 'subject' (" reason ")"
  static const struct {
    lua_CFunction function;
    const char *arguments, *message;
  } cases[] = {
      {check_everything, "1", "11 0.5 none 4 1"},
      {check_everything, "'1', 2.0, '3', 45, 'red'", "3 3.0 45 2 0"},
      {check_everything, "", BAD(1, "number expected, got no value")},
      {check_everything, "1, '1.5'", BAD(2, "number has no integer representation")},
      {check_everything, "1, nil, io.stdin", BAD(3, "number expected, got FILE*")},
      {check_everything, "1, 1, 1, debug.upvalueid(require, 1)",
       BAD(4, "string expected, got light userdata")},
      {check_everything, "1, 1, 1, 1, 'blue'", BAD(5, "invalid option 'blue'")},
      {check_shapes, "", BAD(1, "value expected")},
      {check_shapes, "nil, 1", BAD(2, "table expected, got number")},
      {check_shapes, "nil, {}, io.stdin", "stack overflow (greed)"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    assert_string_equal(host_error_of(*state, cases[i].function, cases[i].arguments),
                        cases[i].message);
  }
}

static void a_method_does_not_count_its_receiver(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "local function message(source) return select(2, pcall(load(source, '=m'))) end "
              "return message [[('x'):rep {}]], message [[({ rep = string.rep }):rep(1)]]");
  assert_stack(L,
               "m:1: bad argument #1 to 'rep' (number expected, got table) "
               "m:1: calling 'rep' on bad self (string expected, got table)");
}

static void named_metatables_identify_userdata(void **state) {
  lua_State *L = *state;
  void *bytes = lua_newuserdatauv(L, 8, 0);
  assert_null(luaL_testudata(L, 1, "Thing"));
  assert_true(luaL_newmetatable(L, "Thing"));
  assert_false(luaL_newmetatable(L, "Thing"));
  assert_true(lua_rawequal(L, 2, 3));
  assert_runs(L, "return function() return '7' end");
  lua_setfield(L, 2, "__len");
  lua_settop(L, 1);
  luaL_setmetatable(L, "Thing");
  assert_ptr_equal(luaL_checkudata(L, 1, "Thing"), bytes);
  assert_null(luaL_testudata(L, 1, LUA_FILEHANDLE));
  assert_int_equal(luaL_len(L, 1), 7);
  assert_int_equal(luaL_getmetafield(L, 1, "__absent"), LUA_TNIL);
  assert_false(luaL_callmeta(L, 1, "__absent"));
  assert_true(luaL_callmeta(L, -1, "__len"));
  assert_int_equal(luaL_getmetafield(L, -2, "__name"), LUA_TSTRING);
  assert_stack(L, "userdata 7 Thing");
  assert_memory_equal(luaL_tolstring(L, -3, NULL), "Thing: 0x", 9);
}

static void light_userdata_is_identified_by_its_one_metatable(void **state) {
  lua_State *L = *state;
  luaL_newmetatable(L, "Thing");
  lua_pushlightuserdata(L, state);
  assert_null(luaL_testudata(L, -1, "Thing"));
  luaL_setmetatable(L, "Thing");
  assert_ptr_equal(luaL_testudata(L, -1, "Thing"), state);
  assert_null(luaL_testudata(L, -1, LUA_FILEHANDLE));
  assert_stack(L, "table userdata");
}

static int check_version(lua_State *L) {
  luaL_checkversion_(L, lua_tonumber(L, 1), LUAL_NUMSIZES + (size_t)lua_tointeger(L, 2));
  return 0;
}

static void a_module_for_another_lua_is_refused(void **state) {
  assert_string_equal(host_error_of(*state, check_version, DIALECT("504, 0", "505, 0")),
                      "no error");
  assert_string_equal(host_error_of(*state, check_version, DIALECT("503, 0", "504, 0")),
                      DIALECT("version mismatch: app. needs 503.0, Lua core provides 504.0",
                              "version mismatch: app. needs 504.0, Lua core provides 505.0"));
  assert_string_equal(host_error_of(*state, check_version, DIALECT("504, -4", "505, -4")),
                      "core and library have incompatible numeric types");
}

static void references_are_unique_and_reused(void **state) {
  enum { HOLDER_COUNT = 50 };
  lua_State *L = *state;
  int references[HOLDER_COUNT] = {0};
  unsigned seed = 54;
  for (int i = 0; i < 2000; i++) {
    int holder = rand_r(&seed) % HOLDER_COUNT, *reference = &references[holder];
    if (*reference) {
      lua_rawgeti(L, LUA_REGISTRYINDEX, *reference);
      assert_int_equal(lua_tointeger(L, -1), -holder);
      lua_pop(L, 1);
      luaL_unref(L, LUA_REGISTRYINDEX, *reference);
      *reference = 0;
    } else {
      lua_pushinteger(L, -holder);
      *reference = luaL_ref(L, LUA_REGISTRYINDEX);
      assert_in_range(*reference, LUA_RIDX_LAST + 1, HOLDER_COUNT + LUA_RIDX_LAST + 1);
    }
  }
  lua_pushnil(L);
  assert_int_equal(luaL_ref(L, LUA_REGISTRYINDEX), LUA_REFNIL);
  luaL_unref(L, LUA_REGISTRYINDEX, LUA_NOREF);
  assert_stack(L, "");
}

static int get_shared(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  return 1;
}

static int open_sample(lua_State *L) {
  static const luaL_Reg functions[] = {{"get", get_shared}, {"later", NULL}, {NULL, NULL}};
  luaL_newlibtable(L, functions);
  lua_pushvalue(L, 1);
  luaL_setfuncs(L, functions, 1);
  return 1;
}

static void a_module_is_opened_once(void **state) {
  lua_State *L = *state;
  luaL_requiref(L, "sample", open_sample, false);
  luaL_requiref(L, "sample", lua_error, true);
  assert_false(luaL_getsubtable(L, -1, "inner"));
  assert_true(luaL_getsubtable(L, 1, "inner"));
  assert_runs(L, "return sample.get(), sample.later, require 'sample' == sample");
  assert_stack(L, "table table table table sample false true");
}

static void system_results_are_reported(void **state) {
  lua_State *L = *state;
  errno = ENOENT;
  assert_int_equal(luaL_fileresult(L, false, "name"), 3);
  assert_int_equal(luaL_fileresult(L, true, "name"), 1);
  errno = 0;
  assert_int_equal(luaL_execresult(L, 3 << 8), 3);
  assert_stack(L, "nil name: No such file or directory 2 true nil exit 3");
}

// Against a plain array, with a collection between any two steps.
static void buffers_hold_what_was_added(void **state) {
  enum { PIECE_LIMIT = 700, STEP_LIMIT = 24 };
  static char expected[PIECE_LIMIT * STEP_LIMIT + 1];
  lua_State *L = *state;
  unsigned seed = 54;
  for (int round = 0; round < 60; round++, lua_settop(L, 0)) {
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    size_t length = 0;
    for (int step = round % STEP_LIMIT; step > 0; step--) {
      size_t size = 1 + (size_t)rand_r(&seed) % (PIECE_LIMIT - 1);
      char *piece = memset(expected + length, 'a' + step, size);
      piece[size] = 0;
      length += size;
      switch (rand_r(&seed) % 5) {
        case 0: luaL_addlstring(&buffer, piece, size); break;
        case 1: luaL_addstring(&buffer, piece); break;
        case 2: lua_pushstring(L, piece), luaL_addvalue(&buffer); break;
        case 3:
          memcpy(luaL_prepbuffsize(&buffer, size), piece, size), luaL_addsize(&buffer, size);
          break;
        default:
          while (*piece) luaL_addchar(&buffer, *piece++);
      }
      assert_int_equal(lua_gettop(L), 1);
      lua_gc(L, LUA_GCSTEP, 0);
    }
    luaL_pushresult(&buffer);
    assert_int_equal(lua_gettop(L), 1);
    assert_int_equal(lua_rawlen(L, 1), length);
    assert_memory_equal(lua_tostring(L, 1), expected, length);
  }
}

static void a_buffer_can_be_sized_at_the_start(void **state) {
  lua_State *L = *state;
  luaL_Buffer buffer;
  memset(luaL_buffinitsize(L, &buffer, 5000), 'x', 5000);
  luaL_pushresultsize(&buffer, 5000);
  assert_runs(L, "return ('x'):rep(5000)");
  assert_true(lua_rawequal(L, 1, 2));
  assert_int_equal(strlen(lua_tostring(L, 1)), 5000);
  assert_string_equal(luaL_gsub(L, "a..b...", "..", "-"), "a-b-.");
}

static int close_own_file(lua_State *L) {
  fclose(((luaL_Stream *)lua_touserdata(L, 1))->f);
  lua_pushliteral(L, "closed by the module");
  return 1;
}

static void a_module_can_make_its_own_files(void **state) {
  lua_State *L = *state;
  static char text[] = "12 rest";
  luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
  *stream = (luaL_Stream){fmemopen(text, strlen(text), "r"), close_own_file};
  luaL_setmetatable(L, LUA_FILEHANDLE);
  lua_setglobal(L, "file");
  assert_runs(L, "return file:read 'n', file:read 'a', file:close(), io.type(file)");
  assert_stack(L, "12  rest closed by the module closed file");
}

// The check remembers where the registry had a metatable, and must not believe that for too long.
static void userdata_checks_follow_the_registry(void **state) {
  lua_State *L = *state;
  void *bytes = lua_newuserdatauv(L, 8, 0);
  luaL_newmetatable(L, "first");
  lua_setmetatable(L, 1);
  for (int i = 0; i < 3; i++) assert_ptr_equal(luaL_testudata(L, 1, "first"), bytes);
  assert_null(luaL_testudata(L, 1, "firs"));
  assert_null(luaL_testudata(L, 1, "first one"));
  assert_runs(L, "local r = debug.getregistry(); r.second, r.first = r.first, {}");
  assert_null(luaL_testudata(L, 1, "first"));
  assert_ptr_equal(luaL_testudata(L, 1, "second"), bytes);
  assert_runs(L, "debug.getregistry().second = nil");
  assert_null(luaL_testudata(L, 1, "second"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(userdata_checks_follow_the_registry),
      HOST_TEST(arguments_are_converted_or_refused),
      HOST_TEST(a_method_does_not_count_its_receiver),
      HOST_TEST(named_metatables_identify_userdata),
      HOST_TEST(light_userdata_is_identified_by_its_one_metatable),
      HOST_TEST(a_module_for_another_lua_is_refused),
      HOST_TEST(references_are_unique_and_reused),
      HOST_TEST(a_module_is_opened_once),
      HOST_TEST(system_results_are_reported),
      HOST_TEST(buffers_hold_what_was_added),
      HOST_TEST(a_buffer_can_be_sized_at_the_start),
      HOST_TEST(a_module_can_make_its_own_files),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
