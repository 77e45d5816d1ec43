#include "debugger/descriptions.h"

#include <stdio.h>
#include <string.h>

#include "debugger/utf8.h"
#include "lauxlib.h"

enum { PREVIEW_ITEM_COUNT = 6, PREVIEW_STRING_BYTES = 24, KEY_BYTES = 256 };

// ---- Strings ----

static void add_escape(luaL_Buffer *text, char byte) {
  static const char escaped[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
  const char *known = byte ? strchr(escaped, byte) : NULL;
  char escape[sizeof "\\255"] = {'\\'};
  if (known) {
    escape[1] = letters[known - escaped];
  } else {
    snprintf(escape, sizeof escape, "\\%03u", (unsigned char)byte);
  }
  luaL_addstring(text, escape);
}

static void push_quoted(lua_State *L, int index, size_t limit_bytes) {
  size_t length, at = 0;
  const char *bytes = lua_tolstring(L, index, &length);
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  luaL_addchar(&text, '"');
  while (at < MINIMUM(length, limit_bytes)) {
    unsigned char byte = (unsigned char)bytes[at];
    size_t size_bytes = utf8_sequence_bytes(bytes + at, length - at);
    if (!size_bytes || size_bytes > length - at || byte < ' ' || strchr("\"\\\x7f", byte)) {
      add_escape(&text, bytes[at++]);
    } else {
      luaL_addlstring(&text, bytes + at, size_bytes);
      at += size_bytes;
    }
  }
  luaL_addstring(&text, at < length ? "\"..." : "\"");
  luaL_pushresult(&text);
}

static bool is_name(lua_State *L, int index) {
  static const char letters[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
  size_t length = 0;
  const char *bytes = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &length) : "";
  return length && length <= KEY_BYTES && bytes[0] > '9' && strspn(bytes, letters) == length;
}

// ---- Values ----

// Pushes the `__name` of a value's metatable, if it has one that is short.
static bool push_class_name(lua_State *L, int index) {
  if (luaL_getmetafield(L, index, "__name") == LUA_TNIL) return false;
  if (lua_type(L, -1) == LUA_TSTRING && lua_rawlen(L, -1) <= KEY_BYTES) return true;
  lua_pop(L, 1);
  return false;
}

static void push_function(lua_State *L, int index) {
  lua_Debug record;
  lua_pushvalue(L, index);
  lua_getinfo(L, ">S", &record);
  lua_pushfstring(L, "function at %s:%d", record.short_src, record.linedefined);
}

// It does not look inside a table.
static void push_flat(lua_State *L, int index, size_t limit_bytes) {
  int type = lua_type(L, index);
  if (type == LUA_TSTRING) {
    push_quoted(L, index, limit_bytes);
  } else if (type == LUA_TNUMBER) {
    lua_pushvalue(L, index);
    lua_tostring(L, -1);
  } else if (type == LUA_TNIL || type == LUA_TBOOLEAN) {
    lua_pushstring(L, type == LUA_TNIL ? "nil" : lua_toboolean(L, index) ? "true" : "false");
  } else {
    if (!push_class_name(L, index)) lua_pushstring(L, luaL_typename(L, index));
    lua_pushfstring(L, ": %p", lua_topointer(L, index));
    lua_concat(L, 2);
  }
}

// Appends to the text on top of the stack.
static void add_item(lua_State *L, int key, int value, lua_Integer position) {
  int text = lua_gettop(L);
  lua_pushstring(L, position > 1 ? ", " : "");
  if (!lua_isinteger(L, key) || lua_tointeger(L, key) != position) {
    describe_key(L, key);
    lua_pushliteral(L, " = ");
  }
  if (lua_istable(L, value) || lua_isfunction(L, value)) {
    lua_pushstring(L, lua_istable(L, value) ? "{...}" : "function");
  } else {
    push_flat(L, value, PREVIEW_STRING_BYTES);
  }
  lua_concat(L, lua_gettop(L) - text + 1);
}

static void push_preview(lua_State *L, int table) {
  lua_pushstring(L, push_class_name(L, table) ? " {" : "{");
  if (*lua_tostring(L, -1) == ' ') lua_concat(L, 2);
  int text = lua_gettop(L), count = 0;
  for (lua_pushnil(L); lua_next(L, table) && ++count <= PREVIEW_ITEM_COUNT; lua_pop(L, 1)) {
    lua_pushvalue(L, text);
    add_item(L, text + 1, text + 2, count);
    lua_replace(L, text);
  }
  lua_settop(L, text);
  lua_pushstring(L, count > PREVIEW_ITEM_COUNT ? ", ...}" : "}");
  lua_concat(L, 2);
}

const char *describe_value(lua_State *L, int index, size_t limit_bytes) {
  index = lua_absindex(L, index);
  if (lua_istable(L, index)) {
    push_preview(L, index);
  } else if (lua_isfunction(L, index) && !lua_iscfunction(L, index)) {
    push_function(L, index);
  } else {
    push_flat(L, index, limit_bytes);
  }
  return lua_tostring(L, -1);
}

const char *describe_key(lua_State *L, int index) {
  index = lua_absindex(L, index);
  if (is_name(L, index)) {
    lua_pushvalue(L, index);
  } else {
    lua_pushliteral(L, "[");
    push_flat(L, index, KEY_BYTES);
    lua_pushliteral(L, "]");
    lua_concat(L, 3);
  }
  return lua_tostring(L, -1);
}

const char *describe_plainly(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING) return describe_value(L, index, LONG_DESCRIPTION_BYTES);
  size_t length;
  const char *bytes = lua_tolstring(L, index, &length);
  return lua_pushlstring(L, bytes, MINIMUM(length, LONG_DESCRIPTION_BYTES));
}
