#include "vm/access.h"

#include "heap/types.h"
#include "vm/vm.h"

// ---- Reading ----

Value access_read_inherited(Isolate *isolate, Feedback *site, Value receiver, Value key) {
  Table *metatable = vm_metatable(isolate, receiver);
  uint16_t flag = SEEN_METATABLE;
  if (receiver.tag != TAG_TABLE) {
    if (metatable_get(metatable, EVENT_INDEX).tag != TAG_TABLE) return value_of_tag(TAG_UNRESOLVED);
    flag = receiver.tag == TAG_STRING ? SEEN_STRING : SEEN_GENERIC;
  } else if (!metatable) {
    record_flags(site, SEEN_NO_VALUE);
    return value_nil();
  }
  Value found = type_lookup(isolate, metatable, key);
  if (found.tag != TAG_UNRESOLVED) record_flags(site, flag);
  return found;
}

static ALWAYS_INLINE Value own_or_inherited(Isolate *isolate, Feedback *site, Value receiver,
                                            Value key, Value own, uint16_t key_flag) {
  if (own.tag != TAG_NIL) {
    record_flags(site, key_flag | SEEN_OWN);
    return own;
  }
  if (receiver.tag == TAG_TABLE && !receiver.as.table->metatable) {
    record_flags(site, key_flag | SEEN_NO_VALUE);
    return own;
  }
  record_flags(site, key_flag);
  return access_read_inherited(isolate, site, receiver, key);
}

Value access_read_integer(Isolate *isolate, Feedback *site, Value receiver, int64_t key) {
  Value own = value_nil();
  uint16_t key_flag = SEEN_INTEGER_KEY;
  if (receiver.tag == TAG_TABLE) {
    own = table_get_integer(receiver.as.table, key);
    if ((uint64_t)key - 1 < receiver.as.table->array_length) key_flag = SEEN_ARRAY;
  }
  return own_or_inherited(isolate, site, receiver, value_integer(key), own, key_flag);
}

Value access_read_any(Isolate *isolate, Feedback *site, const Value *receiver, const Value *key) {
  bool is_string = key->tag == TAG_STRING;
  Value own = value_nil();
  if (LIKELY(receiver->tag == TAG_TABLE)) {
    own = is_string ? table_get_string(receiver->as.table, key->as.string)
                    : table_get(receiver->as.table, value_load(key));
  }
  return own_or_inherited(isolate, site, value_load(receiver), value_load(key), own,
                          is_string ? SEEN_STRING_KEY : SEEN_OTHER_KEY);
}

// ---- Writing ----

static uint16_t guarded_flag(const Table *table) {
  return table->flags & TABLE_IS_GUARDED ? SEEN_GUARDED : 0;
}

bool access_write_field_slowly(Isolate *isolate, Feedback *site, Table *table, String *name,
                               const Value *value) {
  const Shape *shape = table->shape;
  bool is_shared = !shape_is_dictionary(shape);
  int32_t slot = access_find_field(site, shape, name, true);
  Tag old_tag = slot == SLOT_ABSENT ? TAG_NIL : *cell_tag(table->slots, (size_t)slot);
  bool is_stored = access_can_overwrite(site, table, old_tag, guarded_flag(table)) &&
                   table_set_field(isolate, table, name, value_load(value)) == STORE_DONE;
  if (is_shared && slot == SLOT_ABSENT && !site_knows_other_shape(site, shape)) {
    bool has_moved = table->shape != shape && !shape_is_dictionary(table->shape);
    record_new_shape(site, shape, has_moved ? FIELD_TRANSITION | table->shape->id : FIELD_ABSENT);
  }
  return is_stored;
}

static uint16_t store_key_flag(const Table *table, Value key) {
  if (key.tag == TAG_STRING) return SEEN_STRING_KEY;
  if (key.tag != TAG_INTEGER) return SEEN_OTHER_KEY;
  uint64_t index = (uint64_t)key.as.integer - 1;
  if (index < table->array_length) return SEEN_ARRAY;
  return index == table->array_length ? SEEN_APPEND : SEEN_INTEGER_KEY;
}

bool access_write_any(Isolate *isolate, Feedback *site, Table *table, Value key,
                      const Value *value) {
  uint16_t flags = store_key_flag(table, key) | guarded_flag(table);
  Value stored = value_load(value);
  if (flags != SEEN_STRING_KEY) {
    return access_can_overwrite(site, table, table_get(table, key).tag, flags) &&
           table_set(isolate, table, key, stored) == STORE_DONE;
  }
  string_hash(key.as.string);
  int32_t slot = shape_find_string(table->shape, key.as.string);
  if (slot == SLOT_ABSENT) {
    return access_can_fill(site, table, flags) &&
           table_set_string(isolate, table, key.as.string, stored) == STORE_DONE;
  }
  if (!access_can_overwrite(site, table, *cell_tag(table->slots, (size_t)slot), flags))
    return false;
  cell_store(table->slots, (size_t)slot, stored);
  heap_barrier(isolate, &table->object, stored, &table->slots[slot]);
  return true;
}

// ---- Constructing ----

// Raises the sizes of a site to what `earlier`, one of its tables, has grown to.
static void learn_sizes(Feedback *site, const Table *earlier, uint32_t *slot_count,
                        uint32_t *array_count) {
  uint32_t grown_slots = shape_is_dictionary(earlier->shape) ? 0 : earlier->shape->count;
  if (LIKELY(grown_slots <= *slot_count && earlier->array_length <= *array_count)) return;
  uint32_t slots = MAXIMUM(grown_slots, *slot_count);
  uint32_t items = MAXIMUM(earlier->array_length, *array_count);
  if (table_inline_size_bytes(slots, items) > SMALL_OBJECT_BYTES) return;
  *slot_count = slots;
  *array_count = items;
  STORE_RELAXED(site->constructor.slot_count, (uint8_t)slots);
  STORE_RELAXED(site->constructor.array_count, (uint8_t)items);
}

Table *access_new_table(Isolate *isolate, Feedback *site, uint32_t slot_count,
                        uint32_t array_count) {
  record_type(site, TAG_TABLE);
  uint32_t learned_slots = LOAD_RELAXED(site->constructor.slot_count);
  uint32_t learned_items = LOAD_RELAXED(site->constructor.array_count);
  slot_count = MAXIMUM(slot_count, learned_slots);
  array_count = MAXIMUM(array_count, learned_items);
  size_t position = (uintptr_t)site / sizeof *site % CONSTRUCTOR_SAMPLE_COUNT;
  ConstructorSample *sample = &isolate->constructor_samples[position];
  if (sample->site == site) learn_sizes(site, sample->table, &slot_count, &array_count);
  Table *table = table_new(isolate, slot_count, array_count);
  if (LIKELY(table != NULL)) *sample = (ConstructorSample){site, table};
  return table;
}
