// Finding, storing and traversing a table's entries. division.c decides which part a key goes to,
// and storage.c makes the room.
#include "heap/division.h"

// ---- Keys ----

static ALWAYS_INLINE Value key_normalise(Value key) {
  if (key.tag == TAG_FLOAT) {
    double number = key.as.number;
    if (number >= -0x1p63 && number < 0x1p63 && (double)(int64_t)number == number) {
      return value_integer((int64_t)number);
    }
  } else if (!tag_has_payload(key.tag)) {
    key.as.bits = 0;
  }
  return key;
}

// ---- Reading ----

#ifndef NDEBUG
void table_assert_reading(const Table *table) {
  // A canonical forwarder has the layout of a table but is no object, and has no kind.
  if (table->object.kind != KIND_TABLE || table->object.marks & MARK_SHARED) return;
  const Isolate *isolate = page_of(&table->object)->isolate;
  // The registry is always local, so it may be read at any time.
  assert(isolate->is_reading || table == isolate->registry.as.table);
}
#endif

static ALWAYS_INLINE Value get_by_bits(const Table *table, Value key) {
  int32_t slot =
      shape_is_dictionary(table->shape) ? shape_find_by_bits(table->shape, key) : SLOT_ABSENT;
  return slot == SLOT_ABSENT ? value_nil() : cell_load(table->slots, (size_t)slot);
}

int32_t table_find_slot(const Table *table, Value key) {
  table_assert_reading(table);
  return shape_is_dictionary(table->shape) ? shape_find_by_bits(table->shape, key) : SLOT_ABSENT;
}

Value table_get_sparse(const Table *table, int64_t key) {
  table_assert_reading(table);
  if (key > 0 && !(table->flags & TABLE_IS_SPARSE)) return value_nil();
  return key == 0 ? table_zero_item(table) : get_by_bits(table, value_integer(key));
}

Value table_get(const Table *table, Value key) {
  table_assert_reading(table);
  if (key.tag == TAG_STRING) return table_get_string(table, key.as.string);
  key = key_normalise(key);
  if (key.tag == TAG_INTEGER) return table_get_integer(table, key.as.integer);
  return get_by_bits(table, key);
}

// ---- Storing ----

// A store reaches a stand-in only if that was lent for want of memory, and then reports that want.
enum { TABLE_REFUSES_STORES = TABLE_IS_READ_ONLY | TABLE_IS_STAND_IN | TABLE_IS_BLANK };

static ALWAYS_INLINE StoreStatus refusal(const Table *table) {
  if (table_is_blank(table)) return STORE_BLANK;
  return table->flags & TABLE_IS_READ_ONLY ? STORE_READ_ONLY : STORE_OUT_OF_MEMORY;
}

static COLD StoreStatus finish_mapped_store(Isolate *isolate, Table *table, Payload *cells,
                                            size_t index) {
  vacancies_note_stores(table, cells == table->slots, index, 1);
  heap_barrier(isolate, &table->object, cell_load(cells, index), &cells[index]);
  return STORE_DONE;
}

static ALWAYS_INLINE StoreStatus store(Isolate *isolate, Table *table, Payload *cells, size_t index,
                                       Value value) {
  cell_store(cells, index, value);
  if (UNLIKELY(table->flags & TABLE_IS_MAPPED))
    return finish_mapped_store(isolate, table, cells, index);
  heap_barrier(isolate, &table->object, value, &cells[index]);
  return STORE_DONE;
}

// `index` is below the capacity.
static ALWAYS_INLINE StoreStatus store_item(Isolate *isolate, Table *table, size_t index,
                                            Value value) {
  size_t length = table->array_length;
  if (index >= length) {
    if (value.tag == TAG_NIL) return STORE_DONE;
    if (UNLIKELY(index - length > GROUP_CELL_COUNT)) {
      vacancies_open_gap(table, index);
    } else if (index > length) {
      memset(cell_tag(table->array, index - 1), TAG_NIL, index - length);
    }
    table->array_length = (uint32_t)index + 1;
  }
  return store(isolate, table, table->array, index, value);
}

static ALWAYS_INLINE bool dictionary_has_room(const Shape *shape) {
  return shape_is_dictionary(shape) && shape->count < shape->capacity;
}

static NOINLINE StoreStatus record_entry(Isolate *isolate, Table *table, size_t slot) {
  Payload *cell = &table->slots[slot];
  heap_barrier(isolate, &table->object, key_value(&table->shape->keys[slot]), cell);
  heap_barrier(isolate, &table->object, cell_load(table->slots, slot), cell);
  return STORE_DONE;
}

static ALWAYS_INLINE StoreStatus append_entry(Isolate *isolate, Table *table, Value key,
                                              uint32_t hash, Value value) {
  uint32_t slot = shape_append(table->shape, key.as, key.tag, hash);
  cell_store(table->slots, slot, value);
  return UNLIKELY(table->object.marks & MARK_BARRIER) ? record_entry(isolate, table, slot)
                                                      : STORE_DONE;
}

static ALWAYS_INLINE StoreStatus append_by_bits(Isolate *isolate, Table *table, Value key,
                                                uint32_t hash, Value value) {
  if (value_is_index(key)) table->shape->has_indexes = true;
  return append_entry(isolate, table, key, hash, value);
}

static NOINLINE StoreStatus add_by_bits_slowly(Isolate *isolate, Table *table, Value key,
                                               Value value) {
  if (value_is_index(key)) {
    if (!division_place_index(isolate->heap, table, key.as.integer)) return STORE_OUT_OF_MEMORY;
    if (key.as.bits <= table->array_capacity) {
      return store_item(isolate, table, key.as.bits - 1, value);
    }
  } else if (division_is_due(table, false) && !division_review(isolate->heap, table, key)) {
    return STORE_OUT_OF_MEMORY;
  }
  if (!dictionary_has_room(table->shape) && !table_grow_dictionary(isolate->heap, table)) {
    return STORE_OUT_OF_MEMORY;
  }
  return append_by_bits(isolate, table, key, shape_hash_bits(table->shape, key.as.bits), value);
}

static NOINLINE StoreStatus overwrite_by_bits(Isolate *isolate, Table *table, Value key,
                                              size_t slot, Value value) {
  // A collection under way may have passed the key by, if it had no value.
  heap_barrier(isolate, &table->object, key, &table->slots[slot]);
  return store(isolate, table, table->slots, slot, value);
}

// The usual cases make no call but as their last act, and so save no registers.
static ALWAYS_INLINE StoreStatus set_by_bits(Isolate *isolate, Table *table, Value key,
                                             Value value) {
  const Shape *shape = table->shape;
  table_assert_reading(table);
  if (shape_is_dictionary(shape)) {
    uint32_t hash = shape_hash_bits(shape, key.as.bits);
    int32_t slot = shape_find_hashed(shape, key, hash);
    if (slot != SLOT_ABSENT) return overwrite_by_bits(isolate, table, key, (size_t)slot, value);
    if (value.tag != TAG_NIL && shape->count < shape->capacity && division_is_settled(table, key)) {
      return append_by_bits(isolate, table, key, hash, value);
    }
  }
  return value.tag == TAG_NIL ? STORE_DONE : add_by_bits_slowly(isolate, table, key, value);
}

static StoreStatus set_zero_item(Isolate *isolate, Table *table, Value value) {
  if (!table_has_zero_cell(table)) {
    if (value.tag == TAG_NIL) return STORE_DONE;
    if (!table_add_zero_cell(isolate->heap, table)) return STORE_OUT_OF_MEMORY;
  }
  return store(isolate, table, table->array, table->array_capacity, value);
}

StoreStatus table_set_integer(Isolate *isolate, Table *table, int64_t key, Value value) {
  if (UNLIKELY(table->flags & TABLE_REFUSES_STORES)) return refusal(table);
  uint64_t index = (uint64_t)key - 1;
  bool opens_gap = index > table->array_length && !(table->flags & TABLE_IS_SPARSE);
  if (index < table->array_capacity && !opens_gap) return store_item(isolate, table, index, value);
  if (key == 0) return set_zero_item(isolate, table, value);
  return set_by_bits(isolate, table, value_integer(key), value);
}

// The shared shape that follows from adding `name`, or NULL if the table is to be a dictionary. A
// key that comes from data only follows a transition that exists, or maps would use up the shapes.
// A name that a program wrote may make one, and so may a metatable key, of which there are few.
static ALWAYS_INLINE Shape *next_shape(Heap *heap, Shape *shape, String *name, bool is_field) {
  if (!string_atom_id(name) || shape->count >= SHAPE_KEY_LIMIT) return NULL;
  Shape *next = interned_find_transition(heap, shape, name);
  if (next || !(is_field || shape_events_of(name))) return next;
  return interned_add_rationed_transition(heap, shape, name);
}

static COLD StoreStatus revive_key(Isolate *isolate, Table *table, size_t slot, String *name,
                                   Value value) {
  Key *key = &table->shape->keys[slot];
  key->as.string = name;
  key->check = key_check(name->hash, TAG_STRING);
  heap_barrier(isolate, &table->object, value_string(name), &table->slots[slot]);
  return store(isolate, table, table->slots, slot, value);
}

static ALWAYS_INLINE StoreStatus set_string(Isolate *isolate, Table *table, String *name,
                                            Value value, bool is_field) {
  uint32_t hash = string_hash(name);
  if (UNLIKELY(table->flags & TABLE_IS_GUARDED)) {
    if (table->flags & TABLE_REFUSES_STORES) return refusal(table);
    type_name_changed(isolate->heap, table, name);
  }
  Shape *shape = table->shape;
  int32_t slot = shape_find_string(shape, name);
  if (slot != SLOT_ABSENT) return store(isolate, table, table->slots, (size_t)slot, value);
  if (value.tag == TAG_NIL && (!is_field || shape->count >= SHAPE_KEY_LIMIT)) return STORE_DONE;
  if (shape_is_dictionary(shape) && UNLIKELY((slot = dead_key_find(shape, name)) != SLOT_ABSENT)) {
    return revive_key(isolate, table, (size_t)slot, name, value);
  }
  if (UNLIKELY(division_is_due(table, is_field))) {
    if (!division_review(isolate->heap, table, value_string(name))) return STORE_OUT_OF_MEMORY;
    shape = table->shape;
  }
  Shape *next =
      shape_is_dictionary(shape) ? NULL : next_shape(isolate->heap, shape, name, is_field);
  if (next) {
    if (shape->count == table->slot_capacity && !table_grow_slots(isolate, table)) {
      return STORE_OUT_OF_MEMORY;
    }
    table->shape = next;
    return store(isolate, table, table->slots, shape->count, value);
  }
  if (!dictionary_has_room(shape) && !table_grow_dictionary(isolate->heap, table)) {
    return STORE_OUT_OF_MEMORY;
  }
  table->shape->events |= shape_events_of(name);
  return append_entry(isolate, table, value_string(name), hash, value);
}

StoreStatus table_set_string(Isolate *isolate, Table *table, String *key, Value value) {
  return set_string(isolate, table, key, value, false);
}

StoreStatus table_set_field(Isolate *isolate, Table *table, String *name, Value value) {
  return set_string(isolate, table, name, value, true);
}

StoreStatus table_set(Isolate *isolate, Table *table, Value key, Value value) {
  if (key.tag == TAG_STRING) return table_set_string(isolate, table, key.as.string, value);
  key = key_normalise(key);
  if (key.tag == TAG_INTEGER) return table_set_integer(isolate, table, key.as.integer, value);
  if (UNLIKELY(key.tag == TAG_NIL)) return STORE_NIL_KEY;
  if (UNLIKELY(key.tag == TAG_FLOAT && key.as.number != key.as.number)) return STORE_NAN_KEY;
  if (UNLIKELY(table->flags & TABLE_REFUSES_STORES)) return refusal(table);
  return set_by_bits(isolate, table, key, value);
}

StoreStatus table_set_list(Isolate *isolate, Table *table, uint32_t first_index,
                           const Value *values, uint32_t count) {
  if (UNLIKELY(table->flags & TABLE_REFUSES_STORES)) return refusal(table);
  size_t end = (size_t)first_index + count;
  if (UNLIKELY(end > table->array_capacity)) {
    // A constructor that is too long for its size hint comes here again and again.
    size_t grown = MAXIMUM(end, (size_t)first_index + first_index / 2);
    if (!table_reserve_array(isolate->heap, table, grown)) return STORE_OUT_OF_MEMORY;
  }
  if (UNLIKELY(table->flags & TABLE_MAPS_ARRAY))
    vacancies_note_stores(table, false, first_index, count);
  Payload *cells = table->array;
  for (size_t i = table->array_length; i < first_index; i++) *cell_tag(cells, i) = TAG_NIL;
  if (end > table->array_length) table->array_length = (uint32_t)end;
  for (size_t i = 0; i < count; i++) cell_store(cells, first_index + i, value_load(&values[i]));
  for (size_t i = first_index; UNLIKELY(table->object.marks & MARK_BARRIER) && i < end; i++) {
    heap_barrier(isolate, &table->object, cell_load(cells, i), &cells[i]);
  }
  return STORE_DONE;
}

StoreStatus table_set_metatable(Isolate *isolate, Table *table, Table *metatable) {
  assert(!metatable || !table_is_blank(metatable));
  if (UNLIKELY(table->flags & TABLE_IS_GUARDED)) {
    if (table->flags & TABLE_REFUSES_STORES) return refusal(table);
    if (metatable != table->metatable) type_chain_changed(isolate->heap, table);
  }
  if (metatable_get(metatable, EVENT_GC).tag != TAG_NIL)
    heap_watch_finalizer(isolate, &table->object);
  table->metatable = metatable;
  if (metatable) heap_barrier(isolate, &table->object, value_table(metatable), NULL);
  return STORE_DONE;
}

// ---- Length ----

static size_t length_without_nils(const Table *table, size_t length) {
  while (length && *cell_tag(table->array, length - 1) == TAG_NIL) {
    // A pop leaves one nil, which is not worth a search.
    if (UNLIKELY(length % GROUP_CELL_COUNT == 0 && length < table->array_length)) {
      size_t shorter = vacancies_skip_downward(table, false, length);
      length = MINIMUM(shorter, length - 1);
    } else {
      length--;
    }
  }
  return length;
}

int64_t table_length(Table *table) {
  table_assert_reading(table);
  size_t length = table->array_length;
  if (UNLIKELY(length && *cell_tag(table->array, length - 1) == TAG_NIL)) {
    length = length_without_nils(table, length);
    table->array_length = (uint32_t)length;
  }
  return UNLIKELY(table->flags & TABLE_IS_SPARSE) ? division_find_border(table) : (int64_t)length;
}

// ---- Traversal ----

static ALWAYS_INLINE TablePosition take_slot(const Table *table, size_t slot,
                                             Value pair[static 2]) {
  value_store(&pair[0], key_value(&table->shape->keys[slot]));
  value_store(&pair[1], cell_load(table->slots, slot));
  return POSITION_IN_SLOTS + slot + 1;
}

static ALWAYS_INLINE size_t slot_after(TablePosition position) {
  return position < POSITION_IN_SLOTS ? 0 : position - POSITION_IN_SLOTS;
}

static ALWAYS_INLINE TablePosition take_item(const Table *table, size_t index,
                                             Value pair[static 2]) {
  Value value = cell_load(table->array, index);
  value_store(&pair[0], value_integer((int64_t)index + 1));
  value_store(&pair[1], value);
  return index + 1;
}

// Whether key 0 is what follows `position`, where no item is left.
static ALWAYS_INLINE bool zero_item_follows(const Table *table, TablePosition position) {
  return UNLIKELY(table_zero_item(table).tag != TAG_NIL) && position < POSITION_IN_SLOTS;
}

static TablePosition take_zero_item(const Table *table, Value pair[static 2]) {
  value_store(&pair[0], value_integer(0));
  value_store(&pair[1], table_zero_item(table));
  return POSITION_IN_SLOTS;
}

// Looks no further than before `end_slot`.
static ALWAYS_INLINE TablePosition next_slot_upward(const Table *table, TablePosition position,
                                                    size_t end_slot, Value pair[static 2]) {
  for (size_t slot = slot_after(position); slot < end_slot; slot++) {
    if (*cell_tag(table->slots, slot) != TAG_NIL) return take_slot(table, slot, pair);
  }
  return 0;
}

TablePosition table_next(const Table *table, TablePosition position, Value pair[static 2]) {
  table_assert_reading(table);
  for (; position < table->array_length; position++) {
    if (*cell_tag(table->array, position) != TAG_NIL) return take_item(table, position, pair);
  }
  if (zero_item_follows(table, position)) return take_zero_item(table, pair);
  return next_slot_upward(table, position, table->shape->count, pair);
}

// These two go on with a traversal that has found nils up to the edge of a group. Each comes to a
// group with a value, or to the end of its part, so the recursion is shallow.
static NOINLINE TablePosition traverse_past_items(Table *table, size_t first,
                                                  Value pair[static 2]) {
  size_t index = vacancies_skip_upward(table, first);
  if (index != first) vacancies_map_if_due(table);
  return table_traverse(table, index, pair);
}

static NOINLINE TablePosition traverse_past_slots(Table *table, size_t end, Value pair[static 2]) {
  size_t slot = vacancies_skip_downward(table, true, end);
  if (slot != end) vacancies_map_if_due(table);
  return slot > SLOTS_IN_ORDER ? table_traverse(table, POSITION_IN_SLOTS + slot + 1, pair) : 0;
}

TablePosition table_traverse(Table *table, TablePosition position, Value pair[static 2]) {
  table_assert_reading(table);
  while (position < table->array_length) {
    if (*cell_tag(table->array, position) != TAG_NIL) return take_item(table, position, pair);
    if (UNLIKELY(++position % GROUP_CELL_COUNT == 0))
      return traverse_past_items(table, position, pair);
  }
  if (zero_item_follows(table, position)) return take_zero_item(table, pair);
  size_t slot = table->shape->count;
  if (slot_after(position) <= SLOTS_IN_ORDER) {
    position = next_slot_upward(table, position, MINIMUM(slot, SLOTS_IN_ORDER), pair);
    if (position) return position;
  } else {
    slot = MINIMUM(slot, slot_after(position) - 1);
  }
  while (slot-- > SLOTS_IN_ORDER) {
    if (*cell_tag(table->slots, slot) != TAG_NIL) return take_slot(table, slot, pair);
    if (UNLIKELY(slot % GROUP_CELL_COUNT == 0)) return traverse_past_slots(table, slot, pair);
  }
  return 0;
}

static NOINLINE bool find_position_after(const Table *table, Value key, TablePosition *position) {
  int32_t slot;
  if (key.tag == TAG_STRING) {
    string_hash(key.as.string);
    slot = shape_find_string(table->shape, key.as.string);
    // It may have been cleared during the traversal, and a collection have let go of it since.
    if (slot == SLOT_ABSENT) slot = dead_key_find(table->shape, key.as.string);
  } else {
    key = key_normalise(key);
    if (key.tag == TAG_NIL || (key.tag == TAG_INTEGER && key.as.bits - 1 < table->array_capacity)) {
      *position = key.as.bits;
      return true;
    }
    if (key.tag == TAG_INTEGER && key.as.integer == 0) {
      *position = POSITION_IN_SLOTS;
      return table_has_zero_cell(table);
    }
    slot = shape_find_by_bits(table->shape, key);
  }
  *position = POSITION_IN_SLOTS + (uint32_t)(slot + 1);
  return slot != SLOT_ABSENT;
}

// A traversal hands back the very string that it was given, so its address is enough to find it.
bool table_position_after(const Table *table, Value key, TablePosition *position) {
  table_assert_reading(table);
  const Shape *shape = table->shape;
  if (key.tag == TAG_STRING) {
    FOR_EACH_IN_CHAIN(link, shape, key.as.string->hash) {
      if (!shape_has_string_at(shape, key.as.string, link - 1)) continue;
      *position = POSITION_IN_SLOTS + link;
      return true;
    }
  }
  return find_position_after(table, key, position);
}

static NOINLINE NextStatus traverse_from_any_key(Table *table, Value pair[static 2]) {
  TablePosition position;
  if (!table_position_after(table, value_load(&pair[0]), &position)) return NEXT_INVALID_KEY;
  return table_traverse(table, position, pair) ? NEXT_FOUND : NEXT_AT_END;
}

// The next item or field nearly always has a value, and then there is nothing to search for.
NextStatus table_traverse_from_key(Table *table, Value pair[static 2]) {
  table_assert_reading(table);
  Value key = value_load(&pair[0]);
  TablePosition position = key.tag == TAG_NIL ? 0 : key.as.bits;
  if (key.tag == TAG_STRING) {
    int32_t slot = shape_find_string_by_address(table->shape, key.as.string);
    if (UNLIKELY(slot < 0)) return traverse_from_any_key(table, pair);
    size_t next = (size_t)slot + 1;
    if (next < SLOTS_IN_ORDER && next == table->shape->count) return NEXT_AT_END;
    if (next < SLOTS_IN_ORDER && *cell_tag(table->slots, next) != TAG_NIL) {
      take_slot(table, next, pair);
      return NEXT_FOUND;
    }
    position = POSITION_IN_SLOTS + next;
  } else if (key.tag != TAG_NIL &&
             (key.tag != TAG_INTEGER || position - 1 >= table->array_length)) {
    return traverse_from_any_key(table, pair);
  } else if (position < table->array_length && *cell_tag(table->array, position) != TAG_NIL) {
    take_item(table, position, pair);
    return NEXT_FOUND;
  }
  return table_traverse(table, position, pair) ? NEXT_FOUND : NEXT_AT_END;
}
