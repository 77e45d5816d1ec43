// Lays out the dictionary of a shared table in memory that the caller supplies, and adds entries to
// it.
#include "share/frozen_table.h"

#include "model/key_hash.h"

static size_t bucket_count(size_t capacity) {
  return capacity <= 2 ? 2 : (size_t)2 << (63 - __builtin_clzll(capacity - 1));
}

size_t frozen_dictionary_size_bytes(size_t capacity) {
  return bucket_count(capacity) * sizeof(uint32_t) + sizeof(Shape) + capacity * sizeof(Key) +
         cells_size_bytes(capacity);
}

void frozen_dictionary_place(Table *table, void *memory, size_t capacity) {
  Shape *shape = (Shape *)((uint32_t *)memory + bucket_count(capacity));
  *shape = (Shape){.id = SHAPE_ID_DICTIONARY,
                   .bucket_bits = (int32_t)-bucket_count(capacity),
                   .lookup_cache = runtime.empty_lookup_cache,
                   .capacity = (uint32_t)capacity};
  table->shape = shape;
  table->slots = frozen_cells_place(shape->keys + capacity, capacity);
  table->slot_capacity = 0;
}

void frozen_dictionary_add(Table *table, Value key, Value value) {
  Shape *shape = table->shape;
  assert(shape->count < shape->capacity);
  cell_store(table->slots, shape_append(shape, key.as, key.tag, key_hash(shape, key)), value);
  if (key.tag == TAG_STRING) shape->events |= shape_events_of(key.as.string);
  if (key.tag == TAG_INTEGER && key.as.integer > 0) table->flags |= TABLE_IS_SPARSE;
}
