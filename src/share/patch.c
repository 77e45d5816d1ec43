// A patch is all or nothing. So everything that can fail comes before the first store: making room,
// linking the zones of the new values, and lending counts on those of the old ones to the readers.
#include "share/patch.h"

#include "base/counters.h"
#include "heap/shared_types.h"
#include "share/freeze.h"
#include "share/frozen_table.h"
#include "vm/vm.h"

enum { PART_LIMIT = 1 << 30 };

// `pair` is a key and a value. `table` may be NULL.
#define FOR_EACH_ENTRY(pair, at, table) \
  for (TablePosition at = 0; (table) && (at = table_next(table, at, pair));)

static Zone *home_of(Table *table) { return zone_of(value_table(table)); }

static bool lend(Table *table, Value leaving) {
  Zone *zone = zone_of(leaving);
  return !zone || zone == home_of(table) || readers_lend(zone);
}

// ---- Cells ----

typedef struct PatchCell {
  Payload *cells;  // NULL if the table has no place for the key
  size_t index;
  bool is_item;  // of a key from 1 to the capacity
} PatchCell;

static PatchCell find_cell(const Table *table, Value key) {
  TablePosition after;
  if (!table_position_after(table, key, &after)) return (PatchCell){NULL, 0};
  if (after < POSITION_IN_SLOTS) return (PatchCell){table->array, after - 1, true};
  if (after == POSITION_IN_SLOTS) return (PatchCell){table->array, table->array_capacity};
  size_t slot = after - POSITION_IN_SLOTS - 1;
  // A traversal may go on from a dead key that only has the same hash.
  return (PatchCell){key_tag(&table->shape->keys[slot]) == KEY_TAG_DEAD ? NULL : table->slots,
                     slot};
}

static size_t count_values(const Payload *cells, size_t count) {
  size_t value_count = 0;
  for (size_t i = 0; i < count; i++) value_count += *cell_tag(cells, i) != TAG_NIL;
  return value_count;
}

// Cells past the length hold nil.
static void store_item(Table *table, size_t index, Value value) {
  cell_store(table->array, index, value);
  if (value.tag != TAG_NIL) table->array_length = MAXIMUM(table->array_length, (uint32_t)index + 1);
  while (table->array_length && *cell_tag(table->array, table->array_length - 1) == TAG_NIL) {
    table->array_length--;
  }
}

// ---- Making room ----

static bool grow_array(Table *table, size_t capacity, bool has_zero_cell) {
  if (capacity > PART_LIMIT) return false;
  void *block = zone_allocate_block(home_of(table), cells_size_bytes(capacity + has_zero_cell));
  if (!block) return false;
  Payload *cells = frozen_cells_place(block, capacity + has_zero_cell);
  if (has_zero_cell) cell_store(cells, capacity, table_zero_item(table));
  for (size_t i = 0; i < table->array_length; i++) cell_store(cells, i, cell_load(table->array, i));
  if (table->heap_flags & TABLE_OWNS_ARRAY) {
    zone_free_block(frozen_cells_memory(table->array, table_array_room(table)));
  }
  if (has_zero_cell) table->flags |= TABLE_HAS_ZERO_CELL;
  table->heap_flags |= TABLE_OWNS_ARRAY;
  table->array = cells;
  table->array_capacity = (uint32_t)capacity;
  for (uint32_t slot = 0; table->flags & TABLE_IS_SPARSE && slot < table->shape->count; slot++) {
    Key *key = &table->shape->keys[slot];
    if (key_tag(key) != TAG_INTEGER || key->as.bits - 1 >= capacity) continue;
    store_item(table, key->as.bits - 1, cell_load(table->slots, slot));
    *cell_tag(table->slots, slot) = TAG_NIL;
    key_kill(key);
  }
  return true;
}

// Keys just past the array part go into it, if it would then be half full up to the last of them.
static bool make_room_in_array(Table *table, const Table *changes, size_t change_count) {
  size_t capacity = table->array_capacity, appended_count = 0, last = 0;
  Value pair[2];
  FOR_EACH_ENTRY(pair, at, changes) {
    if (pair[0].tag != TAG_INTEGER || pair[0].as.bits - 1 - capacity >= change_count) continue;
    if (find_cell(table, pair[0]).cells) continue;
    appended_count++;
    last = MAXIMUM(last, pair[0].as.bits);
  }
  if (!appended_count) return true;
  if (2 * (count_values(table->array, table->array_length) + appended_count) < last) return true;
  return grow_array(table, MAXIMUM(last, 2 * capacity), table_has_zero_cell(table));
}

static bool make_room_for_key_zero(Table *table, const Table *changes) {
  return table_zero_item(changes).tag == TAG_NIL || table_has_zero_cell(table) ||
         grow_array(table, table->array_capacity, true);
}

// Keys without values stay until they are half of all, since a traversal may be at one of them.
static bool grow_dictionary(Table *table, size_t change_count) {
  const Table old = *table;
  size_t count = old.shape->count, value_count = count_values(old.slots, count);
  bool drops_keys = value_count <= count / 2;
  size_t capacity = 2 * (drops_keys ? value_count : count) + change_count;
  for (size_t slot = 0; drops_keys && slot < count; slot++) {
    const Key *key = &old.shape->keys[slot];
    bool is_leaving = *cell_tag(old.slots, slot) == TAG_NIL && key_is_object(key);
    if (is_leaving && !lend(table, key_value(key))) return false;
  }
  if (capacity > PART_LIMIT) return false;
  void *block = zone_allocate_block(home_of(table), frozen_dictionary_size_bytes(capacity));
  if (!block) return false;
  frozen_dictionary_place(table, block, capacity);
  table->shape->lookup_cache = old.shape->lookup_cache;
  for (size_t slot = 0; slot < count; slot++) {
    Value key = key_value(&old.shape->keys[slot]), value = cell_load(old.slots, slot);
    if (key.tag == KEY_TAG_DEAD) continue;
    if (value.tag == TAG_NIL && drops_keys) {
      zone_unlink(home_of(table), zone_of(key));
    } else {
      frozen_dictionary_add(table, key, value);
    }
  }
  if (old.heap_flags & TABLE_OWNS_SLOTS) zone_free_block(frozen_dictionary_memory(old.shape));
  table->heap_flags |= TABLE_OWNS_SLOTS;
  return true;
}

static bool make_room(Table *table, const Table *changes) {
  size_t change_count = 0, new_key_count = 0;
  Value pair[2];
  FOR_EACH_ENTRY(pair, at, changes) change_count++;
  if (!make_room_for_key_zero(table, changes)) return false;
  if (!make_room_in_array(table, changes, change_count)) return false;
  FOR_EACH_ENTRY(pair, at, changes) new_key_count += !find_cell(table, pair[0]).cells;
  const Shape *shape = table->shape;
  size_t room = shape_is_dictionary(shape) ? shape->capacity - shape->count : 0;
  return new_key_count <= room || grow_dictionary(table, change_count);
}

// ---- Links and loans ----

static Zone *zone_of_new_key(const Table *table, Value key) {
  return find_cell(table, key).cells ? NULL : zone_of(key);
}

static bool link_entry(Table *table, const Value pair[static 2]) {
  if (!zone_link(home_of(table), zone_of(pair[1]))) return false;
  if (zone_link(home_of(table), zone_of_new_key(table, pair[0]))) return true;
  zone_unlink(home_of(table), zone_of(pair[1]));
  return false;
}

static bool link_changes(Table *table, const Table *changes) {
  Value pair[2];
  FOR_EACH_ENTRY(pair, failed_at, changes) {
    if (link_entry(table, pair)) continue;
    FOR_EACH_ENTRY(pair, at, changes) {
      if (at == failed_at) return false;
      zone_unlink(home_of(table), zone_of_new_key(table, pair[0]));
      zone_unlink(home_of(table), zone_of(pair[1]));
    }
  }
  return true;
}

static bool lend_old_values(Table *table, const Table *changes, const Table *removals) {
  Value pair[2];
  FOR_EACH_ENTRY(pair, at, removals) {
    if (!lend(table, table_get(table, pair[1]))) return false;
  }
  FOR_EACH_ENTRY(pair, at, changes) {
    if (!lend(table, table_get(table, pair[0]))) return false;
  }
  return true;
}

// ---- Storing ----

static void store(Table *table, Value key, Value value) {
  PatchCell cell = find_cell(table, key);
  if (!cell.cells) {
    if (value.tag != TAG_NIL) frozen_dictionary_add(table, key, value);
  } else {
    Zone *old = zone_of(cell_load(cell.cells, cell.index));
    if (cell.is_item) {
      store_item(table, cell.index, value);
    } else {
      cell_store(cell.cells, cell.index, value);
    }
    zone_unlink(home_of(table), old);
  }
  shared_types_key_changed(table, key);
}

static bool try_patching(Table *table, const Table *changes, const Table *removals) {
  if (!make_room(table, changes) || !lend_old_values(table, changes, removals) ||
      !link_changes(table, changes)) {
    return false;
  }
  Value pair[2];
  FOR_EACH_ENTRY(pair, at, removals) store(table, pair[1], value_nil());
  FOR_EACH_ENTRY(pair, at, changes) store(table, pair[0], pair[1]);
  counter_increment(COUNTER_SHARED_PATCHES);
  return true;
}

void patch_apply(lua_State *L, Table *table, Table *changes, const Table *removals) {
  if (changes == table || removals == table) vm_error(L, "cannot patch a table with itself");
  Value root = value_table(changes);
  Frozen *frozen = freeze(L, &(FreezeRequest){FREEZE_TO_PATCH, home_of(table)->tree, "changes",
                                              &root, 1, .patched_zone = home_of(table)});
  bool is_stopped = readers_stop(L->isolate);
  bool is_patched = is_stopped && try_patching(table, frozen->values[0].as.table, removals);
  if (is_stopped) readers_resume(L->isolate);
  zone_release(frozen->zone);
  if (!is_stopped) vm_error(L, "cannot patch: the system refuses membarrier");
  if (!is_patched) vm_throw_out_of_memory(L);
}
