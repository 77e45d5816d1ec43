#include "lib/table_extensions.h"

#include "heap/storage.h"
#include "lib/direct.h"
#include "lualib.h"
#include "vm/allocation.h"

// ---- table.new ----

enum { ROOM_LIMIT = 1 << 27 };

// A negative size is taken as zero.
Table *direct_table_new(Isolate *isolate, int64_t item_count, int64_t field_count) {
  if (item_count > ROOM_LIMIT || field_count > ROOM_LIMIT) return NULL;
  Table *table =
      table_new(isolate, (uint32_t)MAXIMUM(field_count, 0), (uint32_t)MAXIMUM(item_count, 0));
  if (table) table_expect_items(table);
  return table;
}

int builtin_table_new(lua_State *L) {
  int64_t item_count = check_integer(L, 1), field_count = check_integer(L, 2);
  if (item_count > ROOM_LIMIT || field_count > ROOM_LIMIT) library_error(L, "table overflow");
  Table *table = ALLOCATE_OR_THROW(L, direct_table_new(L->isolate, item_count, field_count));
  return return_new(L, value_table(table));
}

// ---- table.clear ----

// This is the same as assigning nil to each key, so the table keeps its room and its shape, and may
// be in the middle of a traversal.
static int table_clear(lua_State *L) {
  READING(L->isolate);
  Table *table = check_table(L, 1);
  if (table->flags & TABLE_IS_READ_ONLY) library_error(L, "attempt to modify a read-only table");
  if (table->array_length) {
    memset(cell_tag(table->array, table->array_length - 1), TAG_NIL, table->array_length);
  }
  if (table_has_zero_cell(table)) *cell_tag(table->array, table->array_capacity) = TAG_NIL;
  for (uint32_t slot = 0; slot < table->shape->count; slot++) {
    if (*cell_tag(table->slots, slot) == TAG_NIL) continue;
    if (table->flags & TABLE_IS_GUARDED) {
      vm_raw_set(L, table, key_value(&table->shape->keys[slot]), value_nil());
    } else {
      *cell_tag(table->slots, slot) = TAG_NIL;
    }
  }
  // Finding the border trims the nils from the array part.
  table_length(table);
  return 0;
}

// ---- Opening ----

static int offer(lua_State *L, const char *name, lua_CFunction function) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, LUA_TABLIBNAME) == LUA_TTABLE) {
    lua_pushcfunction(L, function);
    lua_setfield(L, -2, name);
  }
  return return_value(L, value_c_function(function));
}

int table_new_open(lua_State *L) { return offer(L, "new", builtin_table_new); }
int table_clear_open(lua_State *L) { return offer(L, "clear", table_clear); }
