// The storage of a table outside any heap. It has the layout of an ordinary table's, without cards,
// so whatever reads tables reads it in place. Its array part never ends in nil, or `#` would write.
#pragma once

#include "heap/storage.h"

// Each `memory` is zeroed, and of the size given for it.

static inline Payload *frozen_cells_place(void *memory, size_t capacity) {
  return (Payload *)((char *)memory + cells_tag_bytes(capacity));
}

static inline void *frozen_cells_memory(Payload *cells, size_t capacity) {
  return (char *)cells - cells_tag_bytes(capacity);
}

size_t frozen_dictionary_size_bytes(size_t capacity);

// Gives `table` an empty dictionary, and forgets its shape and slots.
void frozen_dictionary_place(Table *table, void *memory, size_t capacity);

static inline void *frozen_dictionary_memory(Shape *shape) {
  return (uint32_t *)shape + shape->bucket_bits;
}

// For a key that it lacks and has room for. A string that names an event must be its atom.
void frozen_dictionary_add(Table *table, Value key, Value value);
