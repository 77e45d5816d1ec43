// The search is breadth first, so depth costs no C stack. It runs no Lua code.
#include "module/channel_search.h"

#include "lib/library.h"
#include "module/channels.h"
#include "share/identity.h"

typedef struct Search {
  lua_State *L;
  Origins origins;
  const Table *handle_metatable;
  Table *seen;   // a set of the tables and Lua functions met so far
  Table *queue;  // the same as a list, which keeps them alive even if only a weak table had them
  int64_t queue_length;
  bool has_found;
} Search;

static bool belongs_to_library(const Search *search, Value value) {
  Value module = table_get(search->origins.modules, value);
  return module.tag == TAG_STRING && origins_is_standard(module.as.string->bytes);
}

// Nothing that is shared can have a channel.
static void meet(Search *search, Value value) {
  search->has_found |= handle_owner(value, search->handle_metatable) != NULL;
  if ((value.tag != TAG_TABLE && value.tag != TAG_CLOSURE) || zone_of(value)) return;
  if (table_get(search->seen, value).tag != TAG_NIL || belongs_to_library(search, value)) return;
  vm_push(search->L, value);
  vm_raw_set_integer(search->L, search->queue, ++search->queue_length, value);
  vm_raw_set(search->L, search->seen, value, value_boolean(true));
  search->L->top--;
}

// Meeting a key may collect, so the value waits on the stack.
static void search_table(Search *search, Table *table) {
  lua_State *L = search->L;
  vm_fill(L, value_table(table));
  Value pair[2];
  for (TablePosition at = 0; !search->has_found && (at = table_next(table, at, pair));) {
    vm_push(L, pair[1]);
    meet(search, pair[0]);
    meet(search, value_load(--L->top));
  }
  if (table->metatable) meet(search, value_table(table->metatable));
}

static void search_closure(Search *search, const Closure *closure) {
  for (int i = 0; i < closure->info->upvalue_count; i++) {
    meet(search, value_load(upvalue_location(search->L->isolate, closure->upvalues[i])));
  }
}

bool channel_search_module(lua_State *L, Origins origins, const char *module) {
  int top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  Search search = {L, origins, channels_metatable(L)};
  lua_newtable(L);
  lua_newtable(L);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  lua_pushstring(L, module);
  lua_rawget(L, -2);
  READING(L->isolate);
  search.seen = L->base[top].as.table;
  search.queue = L->base[top + 1].as.table;
  Value globals = table_get_integer(L->isolate->registry.as.table, LUA_RIDX_GLOBALS);
  if (globals.tag == TAG_TABLE) vm_raw_set(L, search.seen, globals, value_boolean(true));
  meet(&search, value_load(L->top - 1));
  for (int64_t i = 1; i <= search.queue_length && !search.has_found; i++) {
    Value value = table_get_integer(search.queue, i);
    if (value.tag == TAG_TABLE) {
      search_table(&search, value.as.table);
    } else {
      search_closure(&search, value.as.closure);
    }
  }
  L->top = L->base + top;
  return search.has_found;
}
