// The fast paths of the instructions that read and write tables, as far as they go without a
// metamethod or an error. They use a site's feedback as its inline cache, and add to it
// (model/feedback.h). Nothing here throws or collects. An access that cannot finish returns false,
// having changed nothing but feedback, and operation.c then starts the instruction again.
//
// The inline functions call others only as their last act, so they make the interpreter save no
// register.
#pragma once

#include "heap/table.h"
#include "vm/record.h"

// ---- Finding a constant name ----

// What an instruction is mostly used for: a field that the table has, a method that it inherits, or
// a global in a dictionary. This only decides which case the C compiler lays out first.
typedef enum { FIELD_USE_RECORD, FIELD_USE_METHOD, FIELD_USE_GLOBAL } FieldUse;

// Finds the slot of `name` in a shape that is not the site's first, if that needs nothing to be
// recorded. `first_slot` is the high half of the site's FieldCache. Returns SLOT_ABSENT if the
// shape lacks the name, and SLOT_UNKNOWN if the slow path must look.
static ALWAYS_INLINE int32_t access_recall_field(const Feedback *site, const Shape *shape,
                                                 const String *name, size_t first_slot,
                                                 FieldUse use) {
  if (use != FIELD_USE_GLOBAL && USUALLY(LOAD_RELAXED(site->flags) & SEEN_SAME_SLOT) &&
      USUALLY(shape_has_field_at(shape, name, first_slot))) {
    return (int32_t)first_slot;
  }
  if (use == FIELD_USE_GLOBAL ? LIKELY(shape_is_dictionary(shape)) : shape_is_dictionary(shape)) {
    if (UNLIKELY(!(LOAD_RELAXED(site->flags) & SEEN_DICTIONARY))) return SLOT_UNKNOWN;
    uint16_t hint = LOAD_RELAXED(site->field.dictionary_slot);
    if (LIKELY(shape_has_string_at(shape, name, hint))) return hint;
    return shape_find_string_by_address(shape, name) == SLOT_ABSENT ? SLOT_ABSENT : SLOT_UNKNOWN;
  }
  return LIKELY(site_knows_other_shape(site, shape)) ? shape_find_string_by_address(shape, name)
                                                     : SLOT_UNKNOWN;
}

// metatable_get() with no call. It also gives nil where it cannot tell, which is very rare.
static ALWAYS_INLINE Value access_metamethod(const Table *metatable, Event event) {
  if (!metatable_may_have(metatable, event)) return value_nil();
  const String *name = runtime.strings.events[event];
  // Metamethods mostly come first. The processor predicts which of these guesses is right, and
  // starts the call without waiting for the loads of a probe.
#pragma GCC unroll 3
  for (uint32_t guess = 0; guess < 3; guess++) {
    if (shape_has_string_at(metatable->shape, name, guess))
      return cell_load(metatable->slots, guess);
  }
  int32_t slot = shape_find_string_by_address(metatable->shape, name);
  return LIKELY(slot >= 0) ? cell_load(metatable->slots, (size_t)slot) : value_nil();
}

// ---- Reading ----
// Each stores its result at `to`, which may be one of its operands.

bool access_read_field_slowly(Isolate *isolate, Feedback *site, const Value *receiver,
                              const Value *name, Value *to);
bool access_read_any(Isolate *isolate, Feedback *site, const Value *receiver, const Value *key,
                     Value *to);

// For a key that has no value in the array part.
bool access_read_integer(Isolate *isolate, Feedback *site, const Value *receiver, int64_t key,
                         Value *to);

// For a receiver that has no value of its own for `key`, or is not a table.
bool access_look_up_inherited(Isolate *isolate, Feedback *site, const Value *receiver,
                              const Value *key, Value *to);

// The same, unless the site has called an __index function before. It probably will again, so it
// gives up at once, and its caller looks for one first.
static ALWAYS_INLINE bool access_read_inherited(Isolate *isolate, Feedback *site,
                                                const Value *receiver, const Value *key,
                                                Value *to) {
  return !(LOAD_RELAXED(site->flags) & SEEN_GENERIC) &&
         access_look_up_inherited(isolate, site, receiver, key, to);
}

static ALWAYS_INLINE bool access_deliver(Feedback *site, uint16_t flags, Value found, Value *to) {
  record_flags(site, flags);
  record_type(site, found.tag);
  value_store(to, found);
  return true;
}

static ALWAYS_INLINE bool access_own_or_inherited(Isolate *isolate, Feedback *site,
                                                  const Value *receiver, const Value *key,
                                                  Value own, uint16_t key_flag, Value *to) {
  if (own.tag != TAG_NIL) return access_deliver(site, key_flag | SEEN_OWN, own, to);
  if (receiver->tag == TAG_TABLE && !receiver->as.table->metatable) {
    return access_deliver(site, key_flag | SEEN_NO_VALUE, own, to);
  }
  record_flags(site, key_flag);
  return access_read_inherited(isolate, site, receiver, key, to);
}

// The entry at a name's first position in the lookup cache of `metatable`, if it is that name's.
static ALWAYS_INLINE const LookupEntry *access_probe_type(const Table *metatable,
                                                          const String *name) {
  return lookup_cache_find_at_first(LOAD_ACQUIRE(metatable->shape->lookup_cache), name);
}

static ALWAYS_INLINE bool access_deliver_entry(Feedback *site, uint16_t flags,
                                               const LookupEntry *entry, Value *to) {
  if (USUALLY(entry->callee_id >= CALLEE_FIRST_FUNCTION)) {
    return access_deliver(site, flags, (Value){entry->value, TAG_CLOSURE}, to);
  }
  return access_deliver(site, flags, lookup_entry_value(entry), to);
}

// `name` is a constant of the function.
static ALWAYS_INLINE bool access_read_field(const lua_State *L, Feedback *site,
                                            const Value *receiver, const Value *name, Value *to,
                                            FieldUse use) {
  if (UNLIKELY(receiver->tag != TAG_TABLE)) {
    bool is_string = receiver->tag == TAG_STRING;
    const Table *metatable = USUALLY(is_string)              ? L->isolate->metatables[LUA_TSTRING]
                             : receiver->tag == TAG_USERDATA ? receiver->as.userdata->metatable
                                                             : NULL;
    if (use == FIELD_USE_METHOD && metatable) {
      const LookupEntry *entry = access_probe_type(metatable, name->as.string);
      // An entry with no value may also mean that there is no __index, and that is an error.
      if (entry && entry->callee_id != TAG_NIL) {
        return access_deliver_entry(site, is_string ? SEEN_STRING : SEEN_USERDATA, entry, to);
      }
    }
    return access_read_inherited(L->isolate, site, receiver, name, to);
  }
  const Table *table = receiver->as.table;
  FieldCache cache = LOAD_RELAXED(site->field.first);
  size_t slot = cache >> 16;
  bool is_first = (uint16_t)cache == table->shape->id;
  if (use == FIELD_USE_GLOBAL ? UNLIKELY(is_first) : USUALLY(is_first)) {
    if (use == FIELD_USE_METHOD ? USUALLY(slot == FIELD_ABSENT) : UNLIKELY(slot == FIELD_ABSENT)) {
      goto inherited;
    }
  } else {
    int32_t found = access_recall_field(site, table->shape, name->as.string, slot, use);
    if (UNLIKELY(found == SLOT_UNKNOWN)) {
      return access_read_field_slowly(L->isolate, site, receiver, name, to);
    }
    if (found == SLOT_ABSENT) goto inherited;
    slot = (uint32_t)found;
  }
  Value own = cell_load(table->slots, slot);
  if (LIKELY(own.tag != TAG_NIL)) return access_deliver(site, SEEN_OWN, own, to);
inherited:
  if (!USUALLY(table->metatable)) return access_deliver(site, SEEN_NO_VALUE, value_nil(), to);
  const LookupEntry *entry = access_probe_type(table->metatable, name->as.string);
  if (LIKELY(entry)) return access_deliver_entry(site, SEEN_METATABLE, entry, to);
  return access_read_inherited(L->isolate, site, receiver, name, to);
}

static ALWAYS_INLINE bool access_read_item(const lua_State *L, Feedback *site,
                                           const Value *receiver, int64_t key, Value *to) {
  if (LIKELY(receiver->tag == TAG_TABLE)) {
    const Table *table = receiver->as.table;
    if (LIKELY((uint64_t)key - 1 < table->array_length)) {
      Value own = cell_load(table->array, (size_t)key - 1);
      if (LIKELY(own.tag != TAG_NIL)) return access_deliver(site, SEEN_ARRAY | SEEN_OWN, own, to);
    } else if (key == 0) {
      Value own = table_zero_item(table);
      if (own.tag != TAG_NIL)
        return access_deliver(site, SEEN_ARRAY | SEEN_ZERO_CELL | SEEN_OWN, own, to);
    }
  }
  return access_read_integer(L->isolate, site, receiver, key, to);
}

static ALWAYS_INLINE bool access_read(const lua_State *L, Feedback *site, const Value *receiver,
                                      const Value *key, Value *to) {
  if (USUALLY(key->tag == TAG_INTEGER)) {
    return access_read_item(L, site, receiver, key->as.integer, to);
  }
  if (LIKELY(receiver->tag == TAG_TABLE && key->tag == TAG_STRING && key->as.string->hash &&
             site_knows_keyed_shape(site, receiver->as.table->shape))) {
    const Table *table = receiver->as.table;
    int32_t slot = shape_find_string_by_address(table->shape, key->as.string);
    if (LIKELY(slot != SLOT_UNKNOWN)) {
      Value own = slot == SLOT_ABSENT ? value_nil() : cell_load(table->slots, (size_t)slot);
      return access_own_or_inherited(L->isolate, site, receiver, key, own, SEEN_STRING_KEY, to);
    }
  }
  return access_read_any(L->isolate, site, receiver, key, to);
}

// ---- Writing ----

bool access_write_field_slowly(Isolate *isolate, Feedback *site, Table *table, String *name,
                               const Value *value);
bool access_write_any(Isolate *isolate, Feedback *site, Table *table, Value key,
                      const Value *value);

// An old table of numbers keeps MARK_BARRIER for good, so one test takes in the tag as well.
static ALWAYS_INLINE void access_store_cell(const lua_State *L, Table *table, Payload *cells,
                                            size_t index, const Value *value) {
  Value stored = value_load(value);
  cell_store(cells, index, stored);
  uint8_t watched_marks = tag_is_object(stored.tag) ? MARK_BARRIER : 0;
  if (UNLIKELY(table->object.marks & watched_marks))
    heap_record_store(L->isolate, &table->object, stored.as.object, &cells[index]);
}

// Whether a key that has no value can be given one without asking __newindex. If so, this records
// `flags` and whether there was a metatable.
static ALWAYS_INLINE bool access_can_fill(Feedback *site, const Table *table, uint16_t flags) {
  if (LIKELY(!table->metatable)) {
    record_flags(site, flags | SEEN_NO_VALUE);
    return true;
  }
  if (UNLIKELY(metatable_may_have(table->metatable, EVENT_NEW_INDEX))) return false;
  record_flags(site, flags | SEEN_METATABLE);
  return true;
}

static ALWAYS_INLINE bool access_can_overwrite(Feedback *site, const Table *table, Tag old_tag,
                                               uint16_t flags) {
  if (!USUALLY(old_tag != TAG_NIL)) return access_can_fill(site, table, flags);
  record_flags(site, flags | SEEN_OWN);
  return true;
}

// For a cell of the array part, in a table that does not guard its items.
static ALWAYS_INLINE bool access_try_overwrite_item(const lua_State *L, Feedback *site,
                                                    Table *table, size_t cell, const Value *value,
                                                    uint16_t flags) {
  Tag old_tag = *cell_tag(table->array, cell);
  if (UNLIKELY(!access_can_overwrite(site, table, old_tag, flags))) return false;
  if (!USUALLY(old_tag == value->tag)) record_type(site, old_tag);
  access_store_cell(L, table, table->array, cell, value);
  return true;
}

// access_can_overwrite() for a key that has a slot.
static ALWAYS_INLINE bool access_can_overwrite_slot(Feedback *site, const Table *table, size_t slot,
                                                    uint16_t flags) {
  Tag old_tag = *cell_tag(table->slots, slot);
  if (!USUALLY(old_tag != TAG_NIL)) return access_can_fill(site, table, flags | SEEN_VACANT_SLOT);
  return access_can_overwrite(site, table, old_tag, flags);
}

static ALWAYS_INLINE bool access_write_field(const lua_State *L, Feedback *site,
                                             const Value *receiver, const Value *name,
                                             const Value *value) {
  if (UNLIKELY(receiver->tag != TAG_TABLE)) return false;
  Table *table = receiver->as.table;
  if (LIKELY(!(table->flags & (TABLE_IS_GUARDED | TABLE_MAPS_SLOTS)))) {
    const Shape *shape = table->shape;
    FieldCache cache = LOAD_RELAXED(site->field.first);
    size_t slot = cache >> 16;
    if (!USUALLY((uint16_t)cache == shape->id)) {
      int32_t found = access_recall_field(site, shape, name->as.string, slot, FIELD_USE_RECORD);
      if (found < 0) goto slowly;
      slot = (uint32_t)found;
    } else if (!USUALLY(slot < FIELD_ABSENT)) {
      if (UNLIKELY(!access_can_fill(site, table, 0))) return false;
      if (UNLIKELY(slot == FIELD_ABSENT || shape->count >= table->slot_capacity)) goto slowly;
      table->shape = interned_acquire_item(&runtime.interned[INTERNED_SHAPE], (uint32_t)slot);
      access_store_cell(L, table, table->slots, shape->count, value);
      return true;
    }
    if (LIKELY(access_can_overwrite_slot(site, table, slot, 0))) {
      access_store_cell(L, table, table->slots, slot, value);
      return true;
    }
  }
slowly:
  return access_write_field_slowly(L->isolate, site, table, name->as.string, value);
}

static ALWAYS_INLINE bool access_write_item(const lua_State *L, Feedback *site,
                                            const Value *receiver, int64_t key,
                                            const Value *value) {
  if (UNLIKELY(receiver->tag != TAG_TABLE)) return false;
  Table *table = receiver->as.table;
  uint64_t index = (uint64_t)key - 1;
  if (LIKELY(!(table->flags & (TABLE_IS_GUARDED | TABLE_MAPS_ARRAY)))) {
    if (USUALLY(index < table->array_length)) {
      if (LIKELY(access_try_overwrite_item(L, site, table, index, value, SEEN_ARRAY))) return true;
    } else if (index == table->array_length && index < table->array_capacity &&
               access_can_fill(site, table, SEEN_APPEND)) {
      table->array_length += value->tag != TAG_NIL;
      access_store_cell(L, table, table->array, index, value);
      return true;
    }
  }
  return access_write_any(L->isolate, site, table, value_integer(key), value);
}

static ALWAYS_INLINE bool access_write(const lua_State *L, Feedback *site, const Value *receiver,
                                       const Value *key, const Value *value) {
  if (USUALLY(key->tag == TAG_INTEGER))
    return access_write_item(L, site, receiver, key->as.integer, value);
  if (UNLIKELY(receiver->tag != TAG_TABLE)) return false;
  Table *table = receiver->as.table;
  if (LIKELY(key->tag == TAG_STRING && !(table->flags & (TABLE_IS_GUARDED | TABLE_IS_MAPPED)) &&
             site_knows_keyed_shape(site, table->shape))) {
    // A string that has no hash yet is not found, and is left to the general code.
    int32_t slot = shape_find_string_by_address(table->shape, key->as.string);
    if (USUALLY(slot >= 0 && *cell_tag(table->slots, (size_t)slot) != TAG_NIL)) {
      record_flags(site, SEEN_STRING_KEY | SEEN_OWN);
      access_store_cell(L, table, table->slots, (size_t)slot, value);
      return true;
    }
  }
  return access_write_any(L->isolate, site, table, value_load(key), value);
}

// ---- Constructing ----

// NEW_TABLE. NULL out of memory.
Table *access_new_table(Isolate *isolate, Feedback *site, uint32_t slot_count,
                        uint32_t array_count);
