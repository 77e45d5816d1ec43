// How a table's keys are divided between its array part and its slots, and when the keys without
// values are dropped. Programs can see both, in the order of `pairs` and in the border that `#`
// picks. So the rules look only at what has been done to the table:
//
//   - They never ask whether its shape is shared, which depends on the rest of the process.
//   - They never ask how much room its slots have, nor a small array part, because a constructor
//     learns those from its earlier tables.
//
// A sequence that is filled in order only ever appends. The first index that is set past a gap
// makes the table *sparse*, and gives a small array part the capacity that its length alone
// implies. From then on the array part is the longest that is a power of two and over half full,
// reconsidered when the number of slots reaches a power of two. That puts borders where PUC Lua has
// them.
#pragma once

#include "heap/storage.h"

// Fewer slots are not worth rebuilding to drop some.
enum { LEAST_COUNT_TO_COMPACT = 4 };

// Whether division_review() must come before a key is added to the slots. Machine code adds a name
// that a program wrote to a shared shape with no call, so such a *field* brings no review unless
// the table is too large to have one.
static ALWAYS_INLINE bool division_is_due(const Table *table, bool is_field) {
  uint32_t count = table->shape->count;
  return !(count & (count - 1)) && (!is_field || count >= SHAPE_KEY_LIMIT) &&
         (count >= LEAST_COUNT_TO_COMPACT || table->shape->has_indexes);
}

// Whether a key that is no string and that the table lacks simply goes to the slots, with no call
// of either function below. An index is past the array part's capacity if the table is sparse.
static ALWAYS_INLINE bool division_is_settled(const Table *table, Value key) {
  if (!value_is_index(key)) return !division_is_due(table, false);
  uint32_t count = table->shape->count;
  return count & (count - 1) && table->flags & TABLE_IS_SPARSE &&
         key.as.bits != (uint64_t)table->array_length + 1;
}

// Each of these is for a key that the table lacks, and returns false out of memory.

// For a key that is no index. It may rebuild the table.
bool division_review(Heap *heap, Table *table, Value key) MUST_CHECK;

// For an index that is not simply the next cell of the array part. Afterwards it belongs there if
// it is within the capacity, and otherwise in the slots.
bool division_place_index(Heap *heap, Table *table, int64_t index) MUST_CHECK;

// table_length() for a sparse table whose array part does not end in nil.
int64_t division_find_border(Table *table);
