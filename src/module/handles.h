// The types of userdata that the apolune module hands out.
#pragma once

#include "lauxlib.h"

typedef struct HandleType {
  const char *name;
  const luaL_Reg *metamethods;
  const luaL_Reg *methods;
} HandleType;

// Pushes the isolate's metatable for the type, which is made at its first use.
void handle_push_metatable(lua_State *L, const HandleType *type);

// Pushes a new handle of zeroed bytes.
void *handle_push(lua_State *L, const HandleType *type, size_t size_bytes);
