// The types of userdata that the apolune module hands out.
#pragma once

#include <stdbool.h>

#include "lauxlib.h"

typedef struct HandleType {
  const char *name;
  const luaL_Reg *metamethods;
  const luaL_Reg *methods;
  // It holds just the address of an Owner, or NULL, and a count on that. So a snapshot can copy it.
  bool is_counted;
} HandleType;

// Pushes the isolate's metatable for the type, which is made at its first use.
void handle_push_metatable(lua_State *L, const HandleType *type);

// Pushes a new handle of zeroed bytes.
void *handle_push(lua_State *L, const HandleType *type, size_t size_bytes);

// Gives up the count that the bytes of a counted handle have, and leaves them empty.
void handle_release(void *bytes, size_t size_bytes);
