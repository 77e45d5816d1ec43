// The texts that stand for values and keys. Each is UTF-8 whatever bytes a string has, and is made
// without calling any metamethod. Each function pushes its text, and returns it.
#pragma once

#include "base/attributes.h"
#include "lua.h"

// A string is quoted as in Lua, and is cut after `limit_bytes`. A table shows its first few items.
const char *describe_value(lua_State *L, int index, size_t limit_bytes);

// A name as it is, and any other key in brackets.
const char *describe_key(lua_State *L, int index);

// A string as it is, which need not be UTF-8, and any other value as describe_value() has it.
const char *describe_plainly(lua_State *L, int index);

enum { SHORT_DESCRIPTION_BYTES = 1 << 10, LONG_DESCRIPTION_BYTES = 64 << 10 };
