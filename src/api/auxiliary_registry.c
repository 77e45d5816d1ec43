// Keeping things in tables for C code: references, function lists and loaded modules.
#include "api/auxiliary.h"

// Released references form a chain: this key holds the first, each holds the next, and 0 ends it.
enum { FIRST_RELEASED_KEY = DIALECT_RELEASED_REFERENCES_KEY };

static lua_Integer next_released(lua_State *L, int table, lua_Integer key) {
  lua_Integer next = lua_rawgeti(L, table, key) == LUA_TNUMBER ? lua_tointeger(L, -1) : 0;
  L->top--;
  return next;
}

static void link_released(lua_State *L, int table, lua_Integer key, lua_Integer next) {
  vm_push(L, value_integer(next));
  lua_rawseti(L, table, key);
}

int luaL_ref(lua_State *L, int index) {
  if (L->top[-1].tag == TAG_NIL) {
    L->top--;
    return LUA_REFNIL;
  }
  int table = lua_absindex(L, index);
  lua_Integer reused = next_released(L, table, FIRST_RELEASED_KEY);
  // Written even when the chain stays empty, so that its key is never taken for a new reference.
  link_released(L, table, FIRST_RELEASED_KEY, reused ? next_released(L, table, reused) : 0);

  lua_Integer reference = reused ? reused : (lua_Integer)lua_rawlen(L, table) + 1;
  lua_rawseti(L, table, reference);
  return (int)reference;
}

void luaL_unref(lua_State *L, int index, int reference) {
  if (reference < 0) return;
  int table = lua_absindex(L, index);
  link_released(L, table, reference, next_released(L, table, FIRST_RELEASED_KEY));
  link_released(L, table, FIRST_RELEASED_KEY, reference);
}

void luaL_setfuncs(lua_State *L, const luaL_Reg *functions, int upvalue_count) {
  luaL_checkstack(L, upvalue_count, "too many upvalues");
  int table = lua_gettop(L) - upvalue_count;
  for (const luaL_Reg *entry = functions; entry->name; entry++) {
    if (entry->func) {
      for (int upvalue = 1; upvalue <= upvalue_count; upvalue++) lua_pushvalue(L, table + upvalue);
      lua_pushcclosure(L, entry->func, upvalue_count);
    } else {
      vm_push(L, value_boolean(false));
    }
    lua_setfield(L, table, entry->name);
  }
  lua_settop(L, table);
}

// Stores the value on top of the stack and leaves it there.
static void keep_in_field(lua_State *L, int table, const char *name) {
  lua_pushvalue(L, -1);
  lua_setfield(L, table, name);
}

int luaL_getsubtable(lua_State *L, int index, const char *name) {
  int parent = lua_absindex(L, index);
  bool existed = lua_getfield(L, parent, name) == LUA_TTABLE;
  if (!existed) {
    L->top--;
    lua_newtable(L);
    keep_in_field(L, parent, name);
  }
  return existed;
}

void luaL_requiref(lua_State *L, const char *name, lua_CFunction open, int make_global) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  int loaded = lua_gettop(L);
  lua_getfield(L, loaded, name);
  if (!tag_is_truthy(L->top[-1].tag)) {
    value_store(L->top - 1, value_c_function(open));
    lua_pushstring(L, name);
    vm_call(L, L->top - 2, 1);
    keep_in_field(L, loaded, name);
  }
  lua_copy(L, -1, loaded);
  if (make_global) lua_setglobal(L, name);
  lua_settop(L, loaded);
}
