// A constructor learns how much room its tables go on to need, so that they are born with it and
// stay in one piece. Each time that it runs, it looks at the last table that it made.
//
// Slots get the most that any table has needed. Arrays vary more, and one long list among thousands
// of short ones must not make them all large. So the lengths are counted, and the array gets the
// room that pays for itself.
//
// Programs cannot see any of this; see heap/division.h.
#pragma once

#include "model/feedback.h"
#include "model/table.h"

typedef struct TableSizes {
  uint32_t slot_count;
  uint32_t array_count;
} TableSizes;

// The room for a table from a constructor that has `written` fields and items.
static ALWAYS_INLINE TableSizes constructor_sizes(const ConstructorFeedback *site,
                                                  TableSizes written) {
  uint32_t slot_count = LOAD_RELAXED(site->slot_count),
           array_count = LOAD_RELAXED(site->array_count);
  return (TableSizes){MAXIMUM(written.slot_count, slot_count),
                      MAXIMUM(written.array_count, array_count)};
}

// The room that a table has come to need, leaving out a dictionary.
static ALWAYS_INLINE TableSizes table_sizes(const Table *table) {
  return (TableSizes){shape_is_dictionary(table->shape) ? 0 : table->shape->count,
                      table->array_length + table_has_zero_cell(table)};
}

void constructor_learn_slowly(ConstructorFeedback *site, TableSizes written, const Table *earlier);

// Once a site has enough samples, it writes no shared memory for a table that had room.
static ALWAYS_INLINE void constructor_learn(ConstructorFeedback *site, TableSizes written,
                                            const Table *earlier) {
  TableSizes given = constructor_sizes(site, written), needed = table_sizes(earlier);
  if (UNLIKELY(LOAD_RELAXED(site->sample_count) < UINT8_MAX ||
               needed.slot_count > given.slot_count || needed.array_count > given.array_count)) {
    constructor_learn_slowly(site, written, earlier);
  }
}
