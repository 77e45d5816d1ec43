// Making and replacing the storage of tables: blocks of cells, dictionaries, and new tables. It
// does as it is told; division.c decides how large each part should be.
#include "heap/storage.h"

enum { LEAST_SLOT_GROWTH = 4 };

// ---- Blocks of cells ----

// What follows the cells of a long part.
static size_t trailer_bytes(size_t capacity) {
  return cards_size_bytes(capacity) + vacancies_size_bytes(capacity);
}

static ALWAYS_INLINE size_t cells_block_bytes(size_t capacity) {
  return cells_size_bytes(capacity) + (capacity > CARDLESS_CAPACITY ? trailer_bytes(capacity) : 0);
}

static ALWAYS_INLINE Payload *cells_place(char *memory, size_t capacity) {
  Payload *cells = (Payload *)(memory + cells_tag_bytes(capacity));
  if (capacity > CARDLESS_CAPACITY) memset(cells + capacity, 0, trailer_bytes(capacity));
  return cells;
}

static ALWAYS_INLINE Payload *cells_new(Heap *heap, size_t capacity) {
  char *block = block_allocate(heap, cells_block_bytes(capacity));
  return block ? cells_place(block, capacity) : NULL;
}

static ALWAYS_INLINE void cells_free(Heap *heap, Payload *cells, size_t capacity) {
  block_free(heap, (char *)cells - cells_tag_bytes(capacity), cells_block_bytes(capacity));
}

static ALWAYS_INLINE void cells_copy(Payload *to, const Payload *from, size_t count) {
  if (count > 8) {
    memcpy((char *)to - count, (const char *)from - count, count * (1 + sizeof(Payload)));
  } else if (count) {
    // Tags come in whole words.
    to[-1] = from[-1];
    for (size_t i = 0; i < count; i++) {
      to[i] = from[i];
      __asm__("");  // or the compiler makes this a call
    }
  }
}

size_t cells_count_values(const Payload *cells, size_t first, size_t end) {
  size_t count = 0;
  const Tag *tags = (const Tag *)cells - end;
  size_t i = 0;
  // Adding 0x7f to a tag carries into its top bit unless it is nil, and the product sums the bytes.
  static_assert(TAG_NIL == 0 && TAG_COUNT <= 0x80, "no tag carries out of its byte");
  const uint64_t ones = UINT64_MAX / 0xff;
  for (uint64_t word; i + sizeof word <= end - first; i += sizeof word) {
    memcpy(&word, tags + i, sizeof word);
    count += ((word + 0x7f * ones) >> 7 & ones) * ones >> 56;
  }
  for (; i < end - first; i++) count += tags[i] != TAG_NIL;
  return count;
}

// ---- Dictionaries ----

static ALWAYS_INLINE size_t dictionary_block_bytes(size_t capacity) {
  return capacity * (sizeof(uint32_t) + sizeof(Key)) + sizeof(Shape) + cells_block_bytes(capacity);
}

static ALWAYS_INLINE Shape *dictionary_new(Heap *heap, size_t least_capacity) {
  if (least_capacity > CAPACITY_LIMIT) return NULL;
  size_t capacity = power_of_two_from(MAXIMUM(least_capacity, 2));
  uint32_t *buckets = block_allocate(heap, dictionary_block_bytes(capacity));
  if (!buckets) return NULL;
  // The shape is written next, so the buckets of a small dictionary are cleared with a fixed size.
  enum { FEW_BUCKETS = 8 };
  static_assert(FEW_BUCKETS * sizeof *buckets <= sizeof(Shape), "that stays within the block");
  if (capacity <= FEW_BUCKETS) {
    memset(buckets, 0, FEW_BUCKETS * sizeof *buckets);
  } else {
    memset(buckets, 0, capacity * sizeof *buckets);
  }
  Shape *shape = (Shape *)(buckets + capacity);
  *shape = (Shape){.id = SHAPE_ID_DICTIONARY,
                   .bucket_bits = -(int32_t)capacity,
                   .lookup_cache = runtime.empty_lookup_cache,
                   .capacity = (uint32_t)capacity};
  cells_place((char *)(shape->keys + capacity), capacity);
  return shape;
}

static ALWAYS_INLINE void release_slots(Heap *heap, Table *table) {
  Shape *shape = table->shape;
  if (table->heap_flags & TABLE_OWNS_SLOTS) {
    cells_free(heap, table->slots, table->slot_capacity);
  } else if (table->heap_flags & TABLE_OWNS_DICTIONARY) {
    block_free(heap, (uint32_t *)shape - shape->capacity, dictionary_block_bytes(shape->capacity));
  }
}

static ALWAYS_INLINE void install_dictionary(Heap *heap, Table *table, Shape *shape) {
  shape->events = table->shape->events;
  shape->has_doubtful_keys = table->shape->has_doubtful_keys;
  if (table->flags & TABLE_IS_TYPE) {
    shape->lookup_cache = table->shape->lookup_cache;
    shape->type_index = table->shape->type_index;
  }
  // If the table has been scanned, this is the last that the collection can learn of its keys.
  if (UNLIKELY(heap->phase == PHASE_MARKING)) interned_meet_shape(heap, table->shape);
  release_slots(heap, table);
  table->shape = shape;
  table->slots = dictionary_cells(shape);
  table->slot_capacity = 0;
  table->heap_flags = (table->heap_flags & ~TABLE_OWNS_SLOTS) | TABLE_OWNS_DICTIONARY;
  table->object.marks |= MARK_HAS_BLOCKS;
}

bool table_make_dictionary(Heap *heap, Table *table, size_t least_capacity) {
  const Shape *old = table->shape;
  Shape *shape = dictionary_new(heap, MAXIMUM(least_capacity, old->count));
  if (!shape) return false;
  for (const Key *key = old->keys, *end = key + old->count; key < end; key++) {
    if (UNLIKELY(key_tag(key) == KEY_TAG_DEAD)) {
      dead_key_append(shape, key->as);
    } else {
      shape_append(shape, key->as, key_tag(key), key_hash(shape, key_value(key)));
    }
  }
  shape->has_indexes = old->has_indexes;
  cells_copy(dictionary_cells(shape), table->slots, old->count);
  install_dictionary(heap, table, shape);
  if (UNLIKELY(table->object.marks & MARK_BARRIER)) heap_record_new_slots(heap, table, false);
  return true;
}

bool table_grow_dictionary(Heap *heap, Table *table) {
  table_stop_forwarding(table);
  return table_make_dictionary(heap, table, MAXIMUM(table->shape->count + 1, table->slot_capacity));
}

// ---- The array part ----

// The cells for an array part of another capacity, and for the table's zero cell if it has one. If
// there are to be no cells at all, it takes no memory. NULL out of memory.
static ALWAYS_INLINE Payload *array_new(Heap *heap, Table *table, size_t capacity) {
  size_t room = capacity + table_has_zero_cell(table);
  return room ? cells_new(heap, room) : (Payload *)(table + 1);
}

static ALWAYS_INLINE void release_array(Heap *heap, const Table *table) {
  if (table->heap_flags & TABLE_OWNS_ARRAY) cells_free(heap, table->array, table_array_room(table));
}

static void install_array(Table *table, Payload *cells, size_t capacity) {
  table->array = cells;
  table->array_capacity = (uint32_t)capacity;
  table->heap_flags &= ~TABLE_OWNS_ARRAY;
  if (table_array_room(table)) table->heap_flags |= TABLE_OWNS_ARRAY;
  table->object.marks |= MARK_HAS_BLOCKS;
}

// This comes after the items have been copied, which may write over the zero cell's tag.
static ALWAYS_INLINE void copy_zero_cell(Table *table, const Table *old) {
  if (table_has_zero_cell(old))
    cell_store(table->array, table->array_capacity, table_zero_item(old));
}

// `cells` have the table's items already.
static ALWAYS_INLINE void replace_array(Heap *heap, Table *table, Payload *cells, size_t capacity) {
  const Table old = *table;
  install_array(table, cells, capacity);
  copy_zero_cell(table, &old);
  release_array(heap, &old);
}

// Copies the items, and their cards, to `room` new cells, which are more than the table has.
static ALWAYS_INLINE void copy_items(const Table *table, Payload *cells, size_t room) {
  cells_copy(cells, table->array, table->array_length);
  uint64_t *cards = cells_cards(cells, room);
  if (cards && table_array_cards(table)) {
    memcpy(cards, table_array_cards(table), cards_size_bytes(table_array_room(table)));
  } else if (cards) {
    cards[0] = ~(uint64_t)0;
  }
}

static bool key_is_within(const Key *key, size_t capacity) {
  return key_tag(key) == TAG_INTEGER && key->as.bits - 1 < capacity;
}

static void array_put(Table *table, size_t index, Value value) {
  if (index >= table->array_length) {
    memset(cell_tag(table->array, index), TAG_NIL, index + 1 - table->array_length);
    table->array_length = (uint32_t)index + 1;
  }
  cell_store(table->array, index, value);
}

static NOINLINE void adopt_sparse_keys(Heap *heap, Table *table) {
  Shape *shape = table->shape;
  for (uint32_t slot = 0; slot < shape->count; slot++) {
    Key *key = &shape->keys[slot];
    if (!key_is_within(key, table->array_capacity)) continue;
    size_t index = key->as.bits - 1;
    Value value = cell_load(table->slots, slot);
    key_kill(key);
    if (value.tag == TAG_NIL) continue;
    *cell_tag(table->slots, slot) = TAG_NIL;
    array_put(table, index, value);
    heap_barrier(heap->isolate, &table->object, value, &table->array[index]);
  }
}

bool table_reserve_array(Heap *heap, Table *table, size_t capacity) {
  if (capacity <= table->array_capacity) return true;
  table_stop_forwarding(table);
  Payload *cells = capacity <= CAPACITY_LIMIT ? array_new(heap, table, capacity) : NULL;
  if (!cells) return false;
  copy_items(table, cells, capacity + table_has_zero_cell(table));
  replace_array(heap, table, cells, capacity);
  if (UNLIKELY(table->shape->has_indexes)) adopt_sparse_keys(heap, table);
  return true;
}

bool table_add_zero_cell(Heap *heap, Table *table) {
  table_stop_forwarding(table);
  size_t capacity = table->array_capacity;
  // A table that was born with room to spare gives up the last cell of that. No program can tell,
  // unless the table is sparse; see division.h.
  bool has_spare_cell = table->array_length < capacity && !(table->flags & TABLE_IS_SPARSE) &&
                        !(table->heap_flags & TABLE_OWNS_ARRAY);
  if (has_spare_cell) {
    table->array_capacity--;
    table->flags |= TABLE_HAS_ZERO_CELL;
  } else {
    Payload *cells = cells_new(heap, capacity + 1);
    if (!cells) return false;
    copy_items(table, cells, capacity + 1);
    release_array(heap, table);
    table->flags |= TABLE_HAS_ZERO_CELL;
    install_array(table, cells, capacity);
  }
  cell_store(table->array, table->array_capacity, value_nil());
  return true;
}

// It is for small arrays, which have no cards.
bool table_shrink_array(Heap *heap, Table *table, size_t capacity) {
  assert(table->array_length <= capacity && table->array_capacity <= CARDLESS_CAPACITY);
  if (capacity >= table->array_capacity) return true;
  if (!(table->heap_flags & TABLE_OWNS_ARRAY)) {
    if (table_has_zero_cell(table)) cell_store(table->array, capacity, table_zero_item(table));
    table->array_capacity = (uint32_t)capacity;
    return true;
  }
  Payload *cells = array_new(heap, table, capacity);
  if (!cells) return false;
  cells_copy(cells, table->array, table->array_length);
  replace_array(heap, table, cells, capacity);
  return true;
}

// ---- Rebuilding ----

// Moves every entry with a value to where it belongs, given the table's new array part.
static void redistribute(Table *table, const Table *old, Shape *shape) {
  Payload *cells = shape ? dictionary_cells(shape) : NULL;
  for (size_t i = table->array_capacity; i < old->array_length; i++) {
    Value value = cell_load(old->array, i);
    if (value.tag == TAG_NIL) continue;
    Value key = value_integer((int64_t)i + 1);
    cell_store(cells, shape_append(shape, key.as, key.tag, key_hash(shape, key)), value);
    shape->has_indexes = true;
  }
  for (uint32_t slot = 0, count = old->shape->count; slot < count; slot++) {
    Value value = cell_load(old->slots, slot);
    if (value.tag == TAG_NIL) continue;
    const Key *key = &old->shape->keys[slot];
    if (key_is_within(key, INT64_MAX)) {
      if (key_is_within(key, table->array_capacity)) {
        array_put(table, key->as.bits - 1, value);
        continue;
      }
      shape->has_indexes = true;
    }
    cell_store(cells, shape_append(shape, key->as, key_tag(key), key_hash(shape, key_value(key))),
               value);
  }
}

bool table_rebuild(Heap *heap, Table *table, size_t array_capacity, size_t key_count) {
  table_stop_forwarding(table);
  Table old = *table;
  bool needs_shape = key_count || old.flags & TABLE_IS_TYPE;
  Shape *shape = needs_shape ? dictionary_new(heap, key_count) : NULL;
  if (needs_shape && !shape) return false;
  if (array_capacity != old.array_capacity) {
    Payload *array = array_new(heap, table, array_capacity);
    if (!array) {
      if (shape) release_slots(heap, &(Table){.heap_flags = TABLE_OWNS_DICTIONARY, .shape = shape});
      return false;
    }
    table->array_length = (uint32_t)MINIMUM(array_capacity, old.array_length);
    cells_copy(array, old.array, table->array_length);
    install_array(table, array, array_capacity);
    copy_zero_cell(table, &old);
  }
  redistribute(table, &old, shape);
  if (array_capacity != old.array_capacity) release_array(heap, &old);
  if (shape) {
    install_dictionary(heap, table, shape);
  } else {
    release_slots(heap, table);
    table->shape = runtime.shapes.empty;
    table->slots = (Payload *)(table + 1);
    table->slot_capacity = 0;
    table->heap_flags &= ~(TABLE_OWNS_SLOTS | TABLE_OWNS_DICTIONARY);
  }
  heap_record_new_slots(heap, table, array_capacity != old.array_capacity);
  return true;
}

// ---- Whole tables ----

static bool reserve_slots(Heap *heap, Table *table, size_t capacity) {
  Payload *cells = cells_new(heap, capacity);
  if (!cells) return false;
  cells_copy(cells, table->slots, table->shape->count);
  if (table->heap_flags & TABLE_OWNS_SLOTS) cells_free(heap, table->slots, table->slot_capacity);
  table->slots = cells;
  table->slot_capacity = (uint8_t)capacity;
  table->heap_flags |= TABLE_OWNS_SLOTS;
  table->object.marks |= MARK_HAS_BLOCKS;
  return true;
}

bool table_reserve_slots(Isolate *isolate, Table *table, size_t count) {
  table_stop_forwarding(table);
  if (shape_is_dictionary(table->shape) || count <= table->slot_capacity) return true;
  return reserve_slots(isolate->heap, table, MINIMUM(count, SHAPE_KEY_LIMIT));
}

bool table_grow_slots(Isolate *isolate, Table *table) {
  table_stop_forwarding(table);
  assert(!shape_is_dictionary(table->shape));
  size_t capacity = table->slot_capacity;
  capacity += MAXIMUM(capacity / 2, LEAST_SLOT_GROWTH);
  return table->slot_capacity < SHAPE_KEY_LIMIT &&
         reserve_slots(isolate->heap, table, MINIMUM(capacity, SHAPE_KEY_LIMIT));
}

static ALWAYS_INLINE Table *new_in_one_piece(Isolate *isolate, size_t slots, size_t items) {
  Table *table = heap_allocate(isolate, TAG_TABLE, table_inline_size_bytes(slots, items));
  if (UNLIKELY(!table)) return NULL;
  table->flags = 0;
  table->slot_capacity = (uint8_t)slots;
  table->heap_flags = 0;
  table->lookup_count = 0;
  table->shape = runtime.shapes.empty;
  table->slots = (Payload *)((char *)table + table_inline_slots_offset(slots));
  table->array = (Payload *)((char *)table + table_inline_array_offset(slots, items));
  table->array_length = 0;
  table->array_capacity = (uint32_t)items;
  table->metatable = NULL;
  return table;
}

static NOINLINE Table *new_in_pieces(Isolate *isolate, size_t slots, size_t items) {
  Heap *heap = isolate->heap;
  bool slots_fit = table_inline_size_bytes(slots, 0) <= SMALL_OBJECT_BYTES;
  Table *table = new_in_one_piece(isolate, slots_fit ? slots : 0, 0);
  if (!table || !table_reserve_array(heap, table, items)) return NULL;
  if (slots_fit) return table;
  bool has_room = slots <= SHAPE_KEY_LIMIT ? reserve_slots(heap, table, slots)
                                           : table_make_dictionary(heap, table, slots);
  return has_room ? table : NULL;
}

Table *table_new(Isolate *isolate, uint32_t slot_count, uint32_t array_count) {
  if (UNLIKELY(table_inline_size_bytes(slot_count, array_count) > SMALL_OBJECT_BYTES)) {
    return new_in_pieces(isolate, slot_count, array_count);
  }
  return new_in_one_piece(isolate, slot_count, array_count);
}

static size_t cells_charged_bytes(const Payload *cells, size_t capacity) {
  return block_charged_bytes((const char *)cells - cells_tag_bytes(capacity),
                             cells_block_bytes(capacity));
}

size_t table_storage_bytes(const Table *table) {
  const Shape *shape = table->shape;
  size_t bytes = 0;
  if (table->heap_flags & TABLE_OWNS_ARRAY)
    bytes += cells_charged_bytes(table->array, table_array_room(table));
  if (table->heap_flags & TABLE_OWNS_SLOTS) {
    bytes += cells_charged_bytes(table->slots, table->slot_capacity);
  } else if (table->heap_flags & TABLE_OWNS_DICTIONARY) {
    bytes += block_charged_bytes((const uint32_t *)shape - shape->capacity,
                                 dictionary_block_bytes(shape->capacity));
  }
  return bytes;
}

void table_release_storage(Heap *heap, Table *table) {
  if (UNLIKELY(table_is_type(table))) type_release(heap, table);
  release_array(heap, table);
  release_slots(heap, table);
}
