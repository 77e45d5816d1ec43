// Makes the metatable of each type of handle when it is first wanted.
#include "module/handles.h"

#include <string.h>

#include "apolune.h"
#include "model/owner.h"

static int copy_counted(void *to, const void *from, size_t size_bytes) {
  (void)from, (void)size_bytes;
  Owner **owner = to;
  if (*owner) owner_retain(*owner);
  return true;
}

void handle_release(void *bytes, size_t size_bytes) {
  (void)size_bytes;
  Owner **owner = bytes;
  if (*owner) owner_release(*owner);
  *owner = NULL;
}

void handle_push_metatable(lua_State *L, const HandleType *type) {
  // An earlier call may have run out of memory halfway.
  luaL_newmetatable(L, type->name);
  bool is_complete = lua_getfield(L, -1, "__index") != LUA_TNIL;
  lua_pop(L, 1);
  if (is_complete) return;
  if (type->is_counted) apolune_setcopier(L, -1, copy_counted, handle_release);
  luaL_setfuncs(L, type->metamethods, 0);
  lua_newtable(L);
  luaL_setfuncs(L, type->methods, 0);
  lua_setfield(L, -2, "__index");
}

void *handle_push(lua_State *L, const HandleType *type, size_t size_bytes) {
  void *handle = memset(lua_newuserdatauv(L, size_bytes, 0), 0, size_bytes);
  handle_push_metatable(L, type);
  lua_setmetatable(L, -2);
  return handle;
}
