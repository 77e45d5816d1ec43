// The cases of table access that the inline caches in access.h do not settle: a shape that is new
// to the site, a dictionary, an inherited field, a key outside the array, and a store that adds a
// key. Each records what it met, so that the next access can be faster and the compiler knows of
// it. None records a blank, which will be another kind of table once operation.c has filled it.
//
// It also makes the tables of constructors.
#include "vm/access.h"

#include "heap/types.h"
#include "model/arithmetic.h"
#include "vm/constructor_sizes.h"
#include "vm/vm.h"

// Whether a shape other than the site's first has the name in the same slot as that one. All such
// shapes share a guard, so they take no place in the site's list.
static bool has_first_slot(const Feedback *site, const Shape *shape, const String *name) {
  FieldCache first = LOAD_RELAXED(site->field.first);
  return first && (uint16_t)first != shape->id && shape_has_field_at(shape, name, first >> 16);
}

// Where a table keeps a constant name, or SLOT_ABSENT. Records its shape, unless `is_store` and
// the name is absent: what the store does then is not known yet.
static ALWAYS_INLINE int32_t find_field(Feedback *site, const Shape *shape, const String *name,
                                        bool is_store) {
  int32_t slot = shape_find_string(shape, name);
  if (shape_is_dictionary(shape)) {
    record_flags(site, SEEN_DICTIONARY);
    if ((uint32_t)slot <= UINT16_MAX && slot != LOAD_RELAXED(site->field.dictionary_slot)) {
      STORE_RELAXED(site->field.dictionary_slot, (uint16_t)slot);
    }
  } else if (has_first_slot(site, shape, name)) {
    record_flags(site, SEEN_SAME_SLOT);
  } else if (!(is_store && slot == SLOT_ABSENT) && !site_knows_other_shape(site, shape)) {
    record_new_shape(site, shape, slot == SLOT_ABSENT ? FIELD_ABSENT : (uint32_t)slot);
  }
  return slot;
}

// A float that has an integer's value is the same key as that integer.
static ALWAYS_INLINE bool is_integral_float(Feedback *site, Value key, int64_t *integer) {
  if (key.tag != TAG_FLOAT || !float_to_integer(key.as.number, integer)) return false;
  record_flags(site, SEEN_FLOAT_KEY);
  return true;
}

// ---- Reading ----

static ALWAYS_INLINE Value value_in_slot(const Table *table, int32_t slot) {
  return slot == SLOT_ABSENT ? value_nil() : cell_load(table->slots, (size_t)slot);
}

bool access_look_up_inherited(Isolate *isolate, Feedback *site, const Value *receiver,
                              const Value *key, Value *to) {
  Table *metatable = vm_metatable(isolate, *receiver);
  uint16_t flag = SEEN_METATABLE;
  if (receiver->tag != TAG_TABLE) {
    if (access_metamethod(metatable, EVENT_INDEX).tag != TAG_TABLE) return false;
    flag = receiver->tag == TAG_STRING ? SEEN_STRING : SEEN_GENERIC;
  }
  Value found = type_lookup(isolate, metatable, value_load(key));
  if (receiver->tag == TAG_USERDATA && found.tag != TAG_NIL) flag = SEEN_USERDATA;
  return found.tag != TAG_UNRESOLVED && access_deliver(site, flag, found, to);
}

bool access_read_field_slowly(Isolate *isolate, Feedback *site, const Value *receiver,
                              const Value *name, Value *to) {
  const Table *table = receiver->as.table;
  if (table_is_blank(table)) return false;
  int32_t slot = find_field(site, table->shape, name->as.string, false);
  return access_own_or_inherited(isolate, site, receiver, name, value_in_slot(table, slot), 0, to);
}

bool access_read_integer(Isolate *isolate, Feedback *site, const Value *receiver, int64_t key,
                         Value *to) {
  Value index = value_integer(key);
  Value own = value_nil();
  uint16_t key_flag = SEEN_INTEGER_KEY;
  if (receiver->tag == TAG_TABLE) {
    const Table *table = receiver->as.table;
    if (table_is_blank(table)) return false;
    if ((uint64_t)key - 1 < table->array_length) {
      key_flag = SEEN_ARRAY;
    } else if (key == 0 && table_has_zero_cell(table)) {
      key_flag = SEEN_ARRAY | SEEN_ZERO_CELL;
      own = table_zero_item(table);
    } else if (key < 0 || (table->flags & TABLE_IS_SPARSE)) {
      own = value_in_slot(table, table_find_slot(table, index));
    }
  }
  return access_own_or_inherited(isolate, site, receiver, &index, own, key_flag, to);
}

bool access_read_any(Isolate *isolate, Feedback *site, const Value *receiver, const Value *key,
                     Value *to) {
  if (value_is_blank(*receiver)) return false;
  int64_t integer;
  if (is_integral_float(site, value_load(key), &integer)) {
    return access_read_item(isolate->main_thread, site, receiver, integer, to);
  }
  Value own =
      receiver->tag == TAG_TABLE ? table_get(receiver->as.table, value_load(key)) : value_nil();
  uint16_t key_flag = key->tag == TAG_STRING ? SEEN_STRING_KEY : SEEN_OTHER_KEY;
  if (key_flag == SEEN_STRING_KEY && receiver->tag == TAG_TABLE)
    record_keyed_shape(site, receiver->as.table->shape);
  return access_own_or_inherited(isolate, site, receiver, key, own, key_flag, to);
}

// ---- Writing ----

static uint16_t guarded_flag(const Table *table) {
  return table->flags & (TABLE_IS_GUARDED | TABLE_IS_MAPPED) ? SEEN_GUARDED : 0;
}

// The heap rations the shapes that end in one name. A site that meets only a few kinds of table can
// make only a few shapes, so it is exempt, and no other code can crowd it out.
static void spare_rationing(Isolate *isolate, const Feedback *site, const Table *table,
                            const String *name) {
  if (LOAD_RELAXED(site->flags) & SEEN_MANY_SHAPES || !string_atom_id(name)) return;
  if (shape_name_has_its_share(name) &&
      !shape_find_transition(heap_interned(isolate), table->shape, name)) {
    heap_add_transition(isolate, table->shape, name);
  }
}

bool access_write_field_slowly(Isolate *isolate, Feedback *site, Table *table, String *name,
                               const Value *value) {
  if (UNLIKELY(table->flags & (TABLE_IS_READ_ONLY | TABLE_IS_BLANK))) return false;
  const Shape *shape = table->shape;
  bool is_shared = !shape_is_dictionary(shape);
  int32_t slot = find_field(site, shape, name, true);
  bool may_store = slot == SLOT_ABSENT
                       ? access_can_fill(site, table, guarded_flag(table))
                       : access_can_overwrite_slot(site, table, (size_t)slot, guarded_flag(table));
  if (may_store && is_shared && slot == SLOT_ABSENT) spare_rationing(isolate, site, table, name);
  bool is_stored =
      may_store && table_set_field(isolate, table, name, value_load(value)) == STORE_DONE;
  if (!is_shared) return is_stored;  // the store may have freed a dictionary
  bool is_first = (uint16_t)LOAD_RELAXED(site->field.first) == shape->id;
  if (slot == SLOT_ABSENT && !is_first && !site_knows_other_shape(site, shape)) {
    bool has_moved = table->shape != shape && !shape_is_dictionary(table->shape);
    record_new_shape(site, shape, has_moved ? table->shape->id : FIELD_ABSENT);
  }
  return is_stored;
}

static uint16_t store_key_flag(const Table *table, Value key) {
  if (key.tag == TAG_STRING) return SEEN_STRING_KEY;
  if (key.tag != TAG_INTEGER) return SEEN_OTHER_KEY;
  uint64_t index = (uint64_t)key.as.integer - 1;
  if (index < table->array_length) return SEEN_ARRAY;
  if (key.as.integer == 0 && table_has_zero_cell(table)) return SEEN_ARRAY | SEEN_ZERO_CELL;
  return index == table->array_length ? SEEN_APPEND : SEEN_INTEGER_KEY;
}

// Whether a key can be looked for by its payload. A float may stand for an integer, and nil and the
// booleans have no payload.
static bool is_normal_key(Tag tag) { return tag_has_payload(tag) && tag != TAG_FLOAT; }

static NOINLINE bool write_through_heap(Isolate *isolate, Feedback *site, Table *table, Value key,
                                        const Value *value) {
  int64_t integer;
  if (is_integral_float(site, key, &integer)) {
    Value receiver = value_table(table);
    return access_write_item(isolate->main_thread, site, &receiver, integer, value);
  }
  uint16_t flags = store_key_flag(table, key) | guarded_flag(table);
  return access_can_overwrite(site, table, table_get(table, key).tag, flags) &&
         table_set(isolate, table, key, value_load(value)) == STORE_DONE;
}

bool access_write_any(Isolate *isolate, Feedback *site, Table *table, Value key,
                      const Value *value) {
  if (table_is_blank(table)) return false;
  uint16_t flag = store_key_flag(table, key);
  if (flag == SEEN_STRING_KEY) record_keyed_shape(site, table->shape);
  if (flag & SEEN_ZERO_CELL && !guarded_flag(table))
    return access_try_overwrite_item(isolate->main_thread, site, table, table->array_capacity,
                                     value, flag);
  if (UNLIKELY(guarded_flag(table) || flag == SEEN_ARRAY || !is_normal_key(key.tag))) {
    return write_through_heap(isolate, site, table, key, value);
  }
  if (key.tag == TAG_STRING) string_hash(key.as.string);
  int32_t slot = key.tag == TAG_STRING ? shape_find_string(table->shape, key.as.string)
                                       : table_find_slot(table, key);
  Value stored = value_load(value);
  if (slot == SLOT_ABSENT) {
    return access_can_fill(site, table, flag) &&
           table_set(isolate, table, key, stored) == STORE_DONE;
  }
  Tag old_tag = *cell_tag(table->slots, (size_t)slot);
  if (!access_can_overwrite_slot(site, table, (size_t)slot, flag)) return false;
  // A collection that is under way does not mark a key that has no value, and may have passed this
  // one already. So the key needs the barrier too.
  if (old_tag == TAG_NIL) heap_barrier(isolate, &table->object, key, &table->slots[slot]);
  cell_store(table->slots, (size_t)slot, stored);
  heap_barrier(isolate, &table->object, stored, &table->slots[slot]);
  return true;
}

// ---- Constructing ----

Table *access_new_table(Isolate *isolate, Feedback *site, uint32_t slot_count,
                        uint32_t array_count) {
  record_type(site, TAG_TABLE);
  TableSizes written = {slot_count, array_count};
  size_t position = (uintptr_t)site / sizeof *site % CONSTRUCTOR_SAMPLE_COUNT;
  ConstructorSample *sample = &isolate->constructor_samples[position];
  if (sample->site == site) constructor_learn(&site->constructor, written, sample->table);
  TableSizes sizes = constructor_sizes(&site->constructor, written);
  Table *table = table_new(isolate, sizes.slot_count, sizes.array_count);
  if (LIKELY(table != NULL)) *sample = (ConstructorSample){site, table};
  return table;
}
