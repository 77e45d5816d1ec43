// Tables, and values that act like them, as the table library sees them. Each operation has Lua's
// full meaning, and calls nothing when the array part settles it. The caller is reading.
#pragma once

#include "lib/library.h"

enum {
  SEQUENCE_READ = EVENT_BIT(EVENT_INDEX),
  SEQUENCE_WRITE = EVENT_BIT(EVENT_NEW_INDEX),
  SEQUENCE_MEASURE = EVENT_BIT(EVENT_LENGTH),
  SEQUENCE_ALL = SEQUENCE_READ | SEQUENCE_WRITE | SEQUENCE_MEASURE,
};

// Throws unless the argument has a metamethod for each of `uses`.
void check_imitates_table(lua_State *L, int number, unsigned uses);

static ALWAYS_INLINE Value check_sequence(lua_State *L, int number, unsigned uses) {
  if (UNLIKELY(!argument_is(L, number, TAG_TABLE))) check_imitates_table(L, number, uses);
  vm_fill(L, L->base[number - 1]);
  return value_load(&L->base[number - 1]);
}

// True if it is a table with no metamethod for any of `uses`.
static ALWAYS_INLINE bool sequence_is_raw(Value sequence, unsigned uses) {
  if (sequence.tag != TAG_TABLE) return false;
  const Table *table = sequence.as.table;
  if (uses & SEQUENCE_WRITE && table->flags & TABLE_IS_READ_ONLY) return false;
  return !table->metatable || !(table->metatable->shape->events & uses);
}

// The length of the first argument.
static ALWAYS_INLINE int64_t sequence_length(lua_State *L) {
  Value sequence = argument(L, 1);
  if (UNLIKELY(!sequence_is_raw(sequence, SEQUENCE_MEASURE))) return luaL_len(L, 1);
  return table_length(sequence.as.table);
}

static ALWAYS_INLINE Value sequence_get(lua_State *L, Value sequence, int64_t index) {
  if (LIKELY(sequence.tag == TAG_TABLE)) {
    Value item = table_get_integer(sequence.as.table, index);
    if (LIKELY(item.tag != TAG_NIL) || !sequence.as.table->metatable) return item;
  }
  return vm_index(L, sequence, value_integer(index));
}

static ALWAYS_INLINE void sequence_set(lua_State *L, Value sequence, int64_t index, Value item) {
  if (LIKELY(sequence_is_raw(sequence, SEQUENCE_WRITE)) &&
      table_try_set_item(L->isolate, sequence.as.table, index, item))
    return;
  vm_set_index(L, sequence, value_integer(index), item);
}

// True if the `count` items from index `first` are cells that can be used in place for `uses`.
static inline bool sequence_has_cells(Value sequence, int64_t first, uint64_t count,
                                      unsigned uses) {
  if (!sequence_is_raw(sequence, uses)) return false;
  uint32_t length = sequence.as.table->array_length;
  return count <= length && (uint64_t)first - 1 <= length - count;
}

// The write barrier for array cells that were written in place.
void sequence_record_cells(lua_State *L, Table *table, size_t first_cell, size_t count);

int table_library_sort(lua_State *L);
