#include "archiver/externals.h"

#include "lib/library.h"
#include "vm/allocation.h"

// Unlike Lua's equality it tells 1 from 1.0, and finds a NaN to be itself.
static bool is_same(Value a, Value b) {
  if (a.tag != b.tag) return false;
  if (a.tag == TAG_STRING) return string_equal(a.as.string, b.as.string);
  return !tag_has_payload(a.tag) || a.as.bits == b.as.bits;
}

bool difference_next(Difference *cursor, const Table *table, const Table *copy,
                     Value pair[static 2]) {
  while (!cursor->is_in_copy) {
    cursor->position = table_next(table, cursor->position, pair);
    cursor->is_in_copy = !cursor->position;
    if (cursor->position && !is_same(pair[1], table_get(copy, pair[0]))) return true;
  }
  while ((cursor->position = table_next(copy, cursor->position, pair))) {
    pair[1] = table_get(table, pair[0]);
    if (pair[1].tag == TAG_NIL) return true;
  }
  return false;
}

Table *push_new_table(lua_State *L) {
  lua_newtable(L);
  return L->top[-1].as.table;
}

static void store_copy(lua_State *L, Table *copies, Table *table) {
  Table *copy = push_new_table(L);
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(table, at, pair));) {
    vm_raw_set(L, copy, pair[0], pair[1]);
  }
  vm_raw_set(L, copies, value_table(table), value_table(copy));
  L->top--;
}

static bool has_identity(Tag tag) { return tag_is_pointer(tag) && tag != TAG_STRING; }

static void add(lua_State *L, const Externals *externals, Value value, HeapStepKind kind,
                Value owner, Value key) {
  if (!has_identity(value.tag) || has_identity(key.tag)) return;
  if (table_get(externals->origins, value).tag != TAG_NIL) return;
  Table *origin = push_new_table(L);
  vm_raw_set_integer(L, origin, ORIGIN_KIND, value_integer(kind));
  vm_raw_set_integer(L, origin, ORIGIN_OWNER, owner);
  vm_raw_set_integer(L, origin, ORIGIN_KEY, key);
  vm_raw_set(L, externals->origins, value, value_table(origin));
  L->top--;
}

// Adds all that is reachable from the externals after `position`, breadth first so that their paths
// are short. Nothing leaves `origins`, so a position in it stays good while it grows.
static void explore(lua_State *L, const Externals *externals, TablePosition position) {
  Value external[2], pair[2];
  while ((position = table_next(externals->origins, position, external))) {
    Value owner = external[0];
    if (owner.tag != TAG_TABLE && owner.tag != TAG_USERDATA) continue;
    Table *metatable = vm_visible_metatable(L, owner);
    if (metatable)
      add(L, externals, value_table(metatable), HEAP_STEP_METATABLE, owner, value_nil());
    if (owner.tag != TAG_TABLE) continue;
    store_copy(L, externals->baselines, owner.as.table);
    if (metatable) vm_raw_set(L, externals->metatables, owner, value_table(metatable));
    for (TablePosition at = 0; (at = table_next(owner.as.table, at, pair));) {
      add(L, externals, pair[1], HEAP_STEP_FIELD, owner, pair[0]);
    }
  }
}

Externals externals_open(lua_State *L) {
  Externals externals;
  externals.origins = push_new_table(L);
  externals.baselines = push_new_table(L);
  externals.metatables = push_new_table(L);
  Value nil = value_nil(), strings = value_table(L->isolate->metatables[LUA_TSTRING]);
  add(L, &externals, L->isolate->registry, HEAP_STEP_REGISTRY, nil, nil);
  add(L, &externals, strings, HEAP_STEP_STRING_METATABLE, nil, nil);
  explore(L, &externals, 0);
  return externals;
}

// Makes what the opener did to `table` part of its baseline.
static void absorb(lua_State *L, const Externals *externals, Value table, const Table *before) {
  Table *baseline = table_get(externals->baselines, table).as.table;
  Value pair[2];
  for (Difference cursor = {0}; difference_next(&cursor, table.as.table, before, pair);) {
    vm_raw_set(L, baseline, pair[0], pair[1]);
    add(L, externals, pair[1], HEAP_STEP_FIELD, table, pair[0]);
  }
}

void externals_call_opener(lua_State *L, const Externals *externals, int argument_count,
                           int64_t search_number) {
  Table *copies = push_new_table(L);
  lua_insert(L, -argument_count - 2);
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(externals->baselines, at, pair));) {
    store_copy(L, copies, pair[0].as.table);
  }
  lua_call(L, argument_count, 1);

  TablePosition end = 0;
  for (TablePosition at = 0; (at = table_next(externals->origins, at, pair));) end = at;
  add(L, externals, value_load(L->top - 1), HEAP_STEP_NATIVE, value_nil(),
      value_integer(search_number));
  for (TablePosition at = 0; (at = table_next(copies, at, pair));) {
    absorb(L, externals, pair[0], pair[1].as.table);
  }
  explore(L, externals, end);
  lua_remove(L, -2);
}
