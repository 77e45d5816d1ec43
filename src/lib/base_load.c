#include "lib/base_load.h"

#include "front/compile.h"
#include "lib/library.h"

// What a load has left on top of the stack becomes the function, or nil and the message.
// `environment` is the number of that argument, or 0 if it was not given.
static int return_chunk(lua_State *L, int status, int environment) {
  if (status != LUA_OK) return return_failure(L);
  if (environment) {
    int function = lua_gettop(L);
    vm_push(L, argument(L, environment));
    lua_setupvalue(L, function, 1);
    lua_settop(L, function);
  }
  return 1;
}

const char *optional_load_mode(lua_State *L, int number, const char *otherwise) {
  const char *mode = optional_text(L, number, otherwise);
  check_argument(L, !load_mode_names_fixed_buffer(mode), number, "invalid mode");
  return mode;
}

// The slot after the arguments of `load` keeps the piece that is being read.
enum { LOAD_ENVIRONMENT = 4, LOAD_PIECE };

static const char *call_reader(lua_State *L, void *data, size_t *length) {
  (void)data;
  reserve_results(L, 2, "too many nested functions");
  vm_push(L, argument(L, 1));
  vm_call(L, L->top - 1, 1);
  if (!lua_isnil(L, -1) && !lua_isstring(L, -1)) {
    library_error(L, "reader function must return a string");
  }
  lua_replace(L, LOAD_PIECE);
  if (lua_isnil(L, LOAD_PIECE)) return NULL;
  const String *piece = check_string(L, LOAD_PIECE);
  *length = piece->length;
  return piece->bytes;
}

int base_load(lua_State *L) {
  int environment = argument_count(L) >= LOAD_ENVIRONMENT ? LOAD_ENVIRONMENT : 0;
  const char *mode = optional_load_mode(L, 3, "bt");
  const char *chunk_name = optional_text(L, 2, NULL);
  if (lua_isstring(L, 1)) {
    const String *chunk = check_string(L, 1);
    if (!chunk_name) chunk_name = chunk->bytes;
    int status = luaL_loadbufferx(L, chunk->bytes, chunk->length, chunk_name, mode);
    return return_chunk(L, status, environment);
  }
  check_function(L, 1);
  keep_arguments(L, LOAD_PIECE);
  int status = lua_load(L, call_reader, NULL, chunk_name ? chunk_name : "=(load)", mode);
  return return_chunk(L, status, environment);
}

int base_loadfile(lua_State *L) {
  const char *path = optional_text(L, 1, NULL);
  const char *mode = optional_load_mode(L, 2, NULL);
  int environment = argument_count(L) >= 3 ? 3 : 0;
  return return_chunk(L, luaL_loadfilex(L, path, mode), environment);
}

int base_dofile(lua_State *L) {
  if (luaL_loadfile(L, optional_text(L, 1, NULL)) != LUA_OK) vm_throw(L);
  return return_call(L, 0, LUA_MULTRET);
}
