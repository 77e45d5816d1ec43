// The table instructions, as far as they go without a metamethod or an error, with their inline
// caches and their feedback. Nothing here throws or collects. A read that cannot finish returns
// TAG_UNRESOLVED, and a write false, having changed nothing but feedback.
#pragma once

#include "heap/table.h"
#include "vm/record.h"

// ---- Reading ----

// For a receiver that has no value of its own for `key`, or is not a table.
Value access_read_inherited(Isolate *isolate, Feedback *site, Value receiver, Value key);

Value access_read_any(Isolate *isolate, Feedback *site, const Value *receiver, const Value *key);
Value access_read_integer(Isolate *isolate, Feedback *site, Value receiver, int64_t key);

// Where the table keeps a constant name, or SLOT_ABSENT. Records its shape, unless `is_store` and
// the name is absent: what the store does then is not known yet.
static ALWAYS_INLINE int32_t access_find_field(Feedback *site, const Shape *shape,
                                               const String *name, bool is_store) {
  if (shape_is_dictionary(shape)) {
    record_flags(site, SEEN_DICTIONARY);
    uint16_t hint = LOAD_RELAXED(site->field.dictionary_slot);
    if (LIKELY(shape_has_string_at(shape, name, hint))) return hint;
    int32_t slot = shape_find_string(shape, name);
    if (slot != SLOT_ABSENT && slot != hint && slot <= UINT16_MAX) {
      STORE_RELAXED(site->field.dictionary_slot, (uint16_t)slot);
    }
    return slot;
  }
  int32_t slot = shape_find_string(shape, name);
  if (UNLIKELY(!site_knows_other_shape(site, shape)) && !(is_store && slot == SLOT_ABSENT)) {
    record_new_shape(site, shape, slot == SLOT_ABSENT ? FIELD_ABSENT : (uint32_t)slot);
  }
  return slot;
}

// The entry at a name's first position in the lookup cache of `metatable`, if it is that name's.
static ALWAYS_INLINE const LookupEntry *access_probe_type(const Table *metatable,
                                                          const String *name) {
  const LookupCache *cache = metatable->shape->lookup_cache;
  const LookupEntry *entry =
      (const LookupEntry *)((const char *)cache->entries + (name->hash & cache->offset_mask));
  uint32_t atom_id = string_shared_prefix(name)->atom_id;
  return entry->atom_id == atom_id && atom_id != 0 ? entry : NULL;
}

// `name` is a constant of the function.
static ALWAYS_INLINE Value access_read_field(const lua_State *L, Feedback *site,
                                             const Value *receiver, const Value *name) {
  const Table *metatable;
  uint16_t flag;
  if (LIKELY(receiver->tag == TAG_TABLE)) {
    const Table *table = receiver->as.table;
    FieldCache cache = LOAD_RELAXED(site->field.first);
    size_t slot = cache >> 16;
    bool is_present = slot != FIELD_ABSENT;
    if ((uint16_t)cache != table->shape->id) {
      int32_t found = access_find_field(site, table->shape, name->as.string, false);
      is_present = found != SLOT_ABSENT;
      slot = (uint32_t)found;
    }
    if (is_present) {
      Value own = cell_load(table->slots, slot);
      if (LIKELY(own.tag != TAG_NIL)) {
        record_flags(site, SEEN_OWN);
        return own;
      }
    }
    metatable = table->metatable;
    if (!metatable) {
      record_flags(site, SEEN_NO_VALUE);
      return value_nil();
    }
    flag = SEEN_METATABLE;
  } else {
    metatable = receiver->tag == TAG_STRING ? L->isolate->metatables[LUA_TSTRING] : NULL;
    flag = SEEN_STRING;
  }
  const LookupEntry *entry = metatable ? access_probe_type(metatable, name->as.string) : NULL;
  // For a string, absence may also mean that there is no __index, which is an error.
  if (LIKELY(entry && (flag == SEEN_METATABLE || entry->target != TAG_NIL))) {
    record_flags(site, flag);
    return (Value){entry->value, target_tag(entry->target)};
  }
  return access_read_inherited(L->isolate, site, value_load(receiver), value_load(name));
}

static ALWAYS_INLINE Value access_read_item(const lua_State *L, Feedback *site,
                                            const Value *receiver, int64_t key) {
  if (LIKELY(receiver->tag == TAG_TABLE)) {
    const Table *table = receiver->as.table;
    if (LIKELY((uint64_t)key - 1 < table->array_length)) {
      Value own = cell_load(table->array, (size_t)key - 1);
      if (LIKELY(own.tag != TAG_NIL)) {
        record_flags(site, SEEN_ARRAY | SEEN_OWN);
        return own;
      }
    }
  }
  return access_read_integer(L->isolate, site, value_load(receiver), key);
}

static ALWAYS_INLINE Value access_read(const lua_State *L, Feedback *site, const Value *receiver,
                                       const Value *key) {
  if (key->tag == TAG_INTEGER) return access_read_item(L, site, receiver, key->as.integer);
  return access_read_any(L->isolate, site, receiver, key);
}

// ---- Writing ----

bool access_write_field_slowly(Isolate *isolate, Feedback *site, Table *table, String *name,
                               const Value *value);
bool access_write_any(Isolate *isolate, Feedback *site, Table *table, Value key,
                      const Value *value);

static ALWAYS_INLINE void access_store_cell(const lua_State *L, Table *table, Payload *cells,
                                            size_t index, const Value *value) {
  Value stored = value_load(value);
  cell_store(cells, index, stored);
  if (UNLIKELY(table->object.marks & MARK_BARRIER)) {
    heap_barrier(L->isolate, &table->object, stored, &cells[index]);
  }
}

// Whether a key with no value can be given one directly. Records `flags` and why.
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
  if (old_tag == TAG_NIL) return access_can_fill(site, table, flags);
  record_flags(site, flags | SEEN_OWN);
  return true;
}

static ALWAYS_INLINE bool access_write_field(const lua_State *L, Feedback *site,
                                             const Value *receiver, const Value *name,
                                             const Value *value) {
  if (UNLIKELY(receiver->tag != TAG_TABLE)) return false;
  Table *table = receiver->as.table;
  if (LIKELY(!(table->flags & TABLE_IS_GUARDED))) {
    const Shape *shape = table->shape;
    FieldCache cache = LOAD_RELAXED(site->field.first);
    size_t slot = cache >> 16;
    if ((uint16_t)cache != shape->id) {
      int32_t found = access_find_field(site, shape, name->as.string, true);
      if (found == SLOT_ABSENT) goto slowly;
      slot = (uint32_t)found;
    } else if (slot >= FIELD_ABSENT) {
      if (UNLIKELY(slot == FIELD_ABSENT || shape->count >= table->slot_capacity)) goto slowly;
      if (UNLIKELY(!access_can_fill(site, table, 0))) goto slowly;
      table->shape = LOAD_ACQUIRE(runtime.shapes[slot - FIELD_TRANSITION]);
      access_store_cell(L, table, table->slots, shape->count, value);
      return true;
    }
    if (LIKELY(access_can_overwrite(site, table, *cell_tag(table->slots, slot), 0))) {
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
  if (LIKELY(!(table->flags & TABLE_IS_GUARDED))) {
    if (LIKELY(index < table->array_length)) {
      if (LIKELY(access_can_overwrite(site, table, *cell_tag(table->array, index), SEEN_ARRAY))) {
        access_store_cell(L, table, table->array, index, value);
        return true;
      }
    } else if (index == table->array_length && index < table->array_capacity &&
               access_can_fill(site, table, SEEN_APPEND)) {
      table->array_length++;
      access_store_cell(L, table, table->array, index, value);
      return true;
    }
  }
  return access_write_any(L->isolate, site, table, value_integer(key), value);
}

static ALWAYS_INLINE bool access_write(const lua_State *L, Feedback *site, const Value *receiver,
                                       const Value *key, const Value *value) {
  if (key->tag == TAG_INTEGER) return access_write_item(L, site, receiver, key->as.integer, value);
  return receiver->tag == TAG_TABLE &&
         access_write_any(L->isolate, site, receiver->as.table, value_load(key), value);
}

// ---- Constructing ----

// NEW_TABLE. NULL out of memory.
Table *access_new_table(Isolate *isolate, Feedback *site, uint32_t slot_count,
                        uint32_t array_count);
