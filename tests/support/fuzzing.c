#include "support/fuzzing.h"

#include "model/runtime.h"
#include "support/new_state.h"

size_t fuzz_accepted_count;

void fuzz_start_runtime(void) { assert_true(runtime_start()); }

void fuzz_walk_bytecode(const Script *script) {
  static FILE *nowhere;
  if (!nowhere) nowhere = fopen("/dev/null", "w");
  for (uint32_t i = 0; i < script->function_count; i++) {
    const FunctionInfo *info = script->functions[i];
    if (info->bytecode) bytecode_print(info, info->bytecode, nowhere);
  }
}

static void *allocate_modestly(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  (void)data, (void)old_bytes;
  if (new_bytes) return new_bytes <= 1 << 20 ? realloc(block, new_bytes) : NULL;
  free(block);
  return NULL;
}

static void call(lua_State *L, int argument_count) {
  if (lua_pcall(L, argument_count, 1, 0) != LUA_OK) fail_msg("%s", lua_tostring(L, -1));
}

static lua_State *open_target(const char *name, lua_CFunction helper) {
  lua_State *L = new_state_with(allocate_modestly, NULL);
  luaL_openlibs(L);
  const char *path = lua_pushfstring(L, APOLUNE_SOURCE_DIR "/tests/readers/%s.lua", name);
  assert_int_equal(luaL_loadfile(L, path), LUA_OK);
  if (helper) lua_pushcfunction(L, helper);
  call(L, helper != NULL);
  return L;
}

void fuzz_in_lua(const char *name, lua_CFunction helper, const uint8_t *bytes, size_t size_bytes) {
  static lua_State *L;
  if (!L) L = open_target(name, helper);
  const char *text = (const char *)bytes, *newline = memchr(text, '\n', size_bytes);
  if (!newline) return;
  size_t line_bytes = (size_t)(newline - text);
  lua_pushvalue(L, -1);
  lua_pushlstring(L, text, line_bytes);
  lua_pushlstring(L, newline + 1, size_bytes - line_bytes - 1);
  call(L, 2);
  fuzz_accepted_count += lua_toboolean(L, -1);
  lua_pop(L, 1);
}
