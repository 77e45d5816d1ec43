// Metatables, and conversions that consult them.
#include "api/auxiliary.h"
#include "heap/strings.h"
#include "vm/allocation.h"

int luaL_newmetatable(lua_State *L, const char *type_name) {
  bool is_new = luaL_getmetatable(L, type_name) == LUA_TNIL;
  if (is_new) {
    L->top--;
    lua_createtable(L, 0, 4);
    lua_pushvalue(L, -1);
    lua_pushstring(L, type_name);
    lua_setfield(L, -2, "__name");
    lua_setfield(L, LUA_REGISTRYINDEX, type_name);
  }
  return is_new;
}

void luaL_setmetatable(lua_State *L, const char *type_name) {
  luaL_getmetatable(L, type_name);
  lua_setmetatable(L, -2);
}

int luaL_getmetafield(lua_State *L, int index, const char *name) {
  READING(L->isolate);
  Value value = api_value(L, index);
  vm_fill(L, value);
  const Table *metatable = vm_metatable(L->isolate, value);
  if (!metatable) return LUA_TNIL;
  Value field = table_get_string(metatable, ALLOCATE_OR_THROW(L, string_from_c(L->isolate, name)));
  return field.tag == TAG_NIL ? LUA_TNIL : api_push(L, field);
}

int luaL_callmeta(lua_State *L, int index, const char *name) {
  int receiver = lua_absindex(L, index);
  bool exists = luaL_getmetafield(L, receiver, name) != LUA_TNIL;
  if (exists) {
    lua_pushvalue(L, receiver);
    vm_call(L, L->top - 2, 1);
  }
  return exists;
}

// This is out of line to keep its caller's C frame small while __len runs.
static NOINLINE lua_Integer pop_length(lua_State *L) {
  int converted;
  lua_Integer length = lua_tointegerx(L, -1, &converted);
  L->top--;
  return converted ? length : luaL_error(L, "object length is not an integer");
}

lua_Integer luaL_len(lua_State *L, int index) {
  READING(L->isolate);
  Value value = api_value(L, index);
  if (LIKELY(value.tag == TAG_TABLE &&
             !metatable_may_have(value.as.table->metatable, EVENT_LENGTH))) {
    return table_length(value.as.table);
  }
  api_push(L, vm_length(L, value));
  return pop_length(L);
}

// For a value that has no text of its own.
static void push_description(lua_State *L, int index) {
  Value value = api_value(L, index);
  if (tag_has_payload(value.tag)) {
    Value name = vm_metamethod(L, value, EVENT_NAME);
    lua_pushfstring(
        L, "%s: %p",
        name.tag == TAG_STRING ? vm_string_text(L, name.as.string) : luaL_typename(L, index),
        lua_topointer(L, index));
  } else {
    static const char *const words[] = {
        [TAG_NIL] = "nil", [TAG_FALSE] = "false", [TAG_TRUE] = "true"};
    lua_pushstring(L, words[value.tag]);
  }
}

const char *luaL_tolstring(lua_State *L, int index, size_t *length) {
  if (!vm_push_text(L, api_value(L, index))) push_description(L, index);
  return lua_tolstring(L, -1, length);
}
