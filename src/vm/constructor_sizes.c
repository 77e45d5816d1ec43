// Counting the lengths of a constructor's arrays, and choosing their room. Threads may race here,
// which at worst loses a sample.
#include "vm/constructor_sizes.h"

// A class of lengths: the greatest, and how often an array doubles on its way there from nothing.
static const struct {
  uint8_t length;
  uint8_t growth_count;
} classes[FEEDBACK_LENGTH_CLASS_COUNT] = {{1, 1}, {2, 1}, {3, 1},  {4, 1},
                                          {6, 2}, {8, 2}, {12, 3}, {UINT8_MAX, 3}};

enum {
  GROWTH_COST = 40,  // growing an array once costs about as much as this many unused cells
  // A sample misses the items that come after the site's next table, so a short array gets its room
  // even if few samples have needed it.
  ALWAYS_GIVEN_LENGTH = 4,
  // The samples that come after the first are only of tables that lacked room, so few may count.
  LATE_SAMPLE_BITS = 4,
};

static bool fits(uint32_t slot_count, uint32_t array_count) {
  return table_inline_size_bytes(slot_count, array_count) <= SMALL_OBJECT_BYTES;
}

static bool count_up(uint8_t *counter) {
  uint8_t count = LOAD_RELAXED(*counter);
  if (count < UINT8_MAX) STORE_RELAXED(*counter, count + 1);
  return count < UINT8_MAX;
}

// The room that saves the most over what the constructor asks for itself.
static uint32_t best_array_count(const ConstructorFeedback *site, TableSizes written) {
  uint32_t slot_count = constructor_sizes(site, written).slot_count, best = written.array_count;
  uint32_t longest = LOAD_RELAXED(site->longest);
  int32_t sample_count = LOAD_RELAXED(site->sample_count), saved = 0, best_gain = 0;
  for (size_t i = 0; i < COUNT_OF(classes); i++) {
    uint32_t length = MINIMUM(classes[i].length, longest);
    saved += LOAD_RELAXED(site->length_counts[i]) * classes[i].growth_count * GROWTH_COST;
    if (length <= best || !fits(slot_count, length)) continue;
    int32_t gain = saved - (int32_t)(length - written.array_count) * sample_count;
    if (gain <= best_gain && length > ALWAYS_GIVEN_LENGTH) continue;
    best_gain = gain;
    best = length;
  }
  return best;
}

// A table that would no longer fit in one piece teaches only that more room would not have served.
void constructor_learn_slowly(ConstructorFeedback *site, TableSizes written, const Table *earlier) {
  TableSizes given = constructor_sizes(site, written), needed = table_sizes(earlier);
  uint32_t slot_count = MAXIMUM(needed.slot_count, given.slot_count);
  bool is_counted = count_up(&site->sample_count) ||
                    key_hash_bits((uintptr_t)earlier) % (1U << LATE_SAMPLE_BITS) == 0;
  if (!fits(slot_count, MAXIMUM(needed.array_count, written.array_count))) return;
  if (slot_count > given.slot_count) {
    STORE_RELAXED(site->slot_count, (uint8_t)slot_count);
  } else if (!is_counted) {
    return;
  }
  if (is_counted && needed.array_count > written.array_count) {
    size_t class = 0;
    while (classes[class].length < needed.array_count) class ++;
    count_up(&site->length_counts[class]);
    if (needed.array_count > LOAD_RELAXED(site->longest))
      STORE_RELAXED(site->longest, (uint8_t)needed.array_count);
  }
  // Until it has seen an array grow, it keeps what stored code may have told it.
  if (!LOAD_RELAXED(site->longest) && fits(slot_count, given.array_count)) return;
  uint8_t array_count = (uint8_t)best_array_count(site, written);
  if (array_count != LOAD_RELAXED(site->array_count)) STORE_RELAXED(site->array_count, array_count);
}
