// The C API: whole states and their callbacks.
#include "vm/state.h"

#include "api/options.h"
#include "heap/stand_ins.h"

const char lua_ident[] = "$LuaVersion: " LUA_COPYRIGHT " $$LuaAuthors: " LUA_AUTHORS " $";

#if DIALECT_STATES_TAKE_SEED
// Strings pass between states with their hashes, so one seed has to serve the whole process.
lua_State *lua_newstate(lua_Alloc allocate, void *data, unsigned int seed) {
  (void)seed;
  return state_open(allocate, data);
}
#else
lua_State *lua_newstate(lua_Alloc allocate, void *data) { return state_open(allocate, data); }
#endif

void lua_close(lua_State *L) { state_close(L->isolate); }

lua_Number lua_version(lua_State *L) {
  (void)L;
  return LUA_VERSION_NUM;
}

lua_CFunction lua_atpanic(lua_State *L, lua_CFunction panic) {
  lua_CFunction old = L->isolate->host.panic;
  L->isolate->host.panic = panic;
  return old;
}

lua_Alloc lua_getallocf(lua_State *L, void **data) {
  void *unwanted;
  return heap_allocator(L->isolate, data ? data : &unwanted);
}

void lua_setallocf(lua_State *L, lua_Alloc allocate, void *data) {
  stand_ins_withdraw(L);
  heap_set_allocator(L->isolate, allocate, data);
}

void lua_setwarnf(lua_State *L, lua_WarnFunction warn, void *data) {
  L->isolate->host.warn = warn;
  L->isolate->host.warn_data = data;
}

void lua_warning(lua_State *L, const char *message, int continues) {
  if (L->isolate->host.warn) L->isolate->host.warn(L->isolate->host.warn_data, message, continues);
  // That may have turned warnings on.
  if (!continues) api_warn_of_options(L);
}
