// The rules of division.h. A *review* counts a table's keys, and rebuilds the table if they would
// be better divided, or if enough of them have no values.
#include "heap/division.h"

#include "base/counters.h"

enum {
  FIRST_ARRAY_CAPACITY = 4,
  // A review counts the array part only if that is small, or at most this many times as long as
  // the slots. Otherwise a few keys that come and go would have a long array counted all the time.
  RECOUNT_RATIO = 16,
  PATIENT_SLOT_LIMIT = 1024,    // see is_worth_compacting()
  LEAST_REPORTED_COUNT = 1024,  // shorter reviews are too frequent to write a shared counter
};

// Arrays grow to powers of two, so all tables pass this capacity at the same length.
static_assert((SMALL_OBJECT_BYTES - sizeof(Table)) / (sizeof(Payload) + sizeof(Tag)) <
                  SMALL_ARRAY_CAPACITY,
              "a learned capacity is small");

// ---- Counting indexes ----

// The indexes that have values, by the least power of two that they do not exceed.
typedef struct Census {
  uint32_t counts[CAPACITY_LOG_LIMIT + 1];
  size_t total;
} Census;

static void census_add(Census *census, Value key) {
  if (key.tag != TAG_INTEGER || key.as.bits - 1 >= CAPACITY_LIMIT) return;
  census->counts[__builtin_ctzll(power_of_two_from(key.as.bits))]++;
  census->total++;
}

static void census_add_array(Census *census, const Table *table) {
  for (size_t range = 0, first = 0; first < table->array_length; first = (size_t)1 << range++) {
    size_t count =
        cells_count_values(table->array, first, MINIMUM(1U << range, table->array_length));
    census->counts[range] += (uint32_t)count;
    census->total += count;
  }
}

// The longest array that would be over half full. Sets `held` to how many keys it would take.
static size_t census_best_capacity(const Census *census, size_t *held) {
  size_t best = 0, count = 0;
  *held = 0;
  for (size_t range = 0; count < census->total; range++) {
    count += census->counts[range];
    if (2 * count > (size_t)1 << range) {
      best = (size_t)1 << range;
      *held = count;
    }
  }
  return best;
}

// ---- Reviews ----

// Dropping a quarter of the slots pays for the rebuilding, however keys come and go. But it moves
// the others, so a traversal under way may miss some. The manual allows that, yet programs do
// rename keys in a `pairs` loop, which clears no more keys than it keeps. So a table that is not
// large waits until most of its slots are empty.
static bool is_worth_compacting(size_t slot_count, size_t value_count) {
  if (slot_count < LEAST_COUNT_TO_COMPACT) return false;
  return slot_count > PATIENT_SLOT_LIMIT ? 4 * value_count <= 3 * slot_count
                                         : 2 * value_count < slot_count;
}

// False proves that no array would be over half full: one that is cannot be twice as long as there
// are keys. That settles most reviews of a map from integers, with no census.
static bool may_fill_array(const Table *table, Value key) {
  const Shape *shape = table->shape;
  uint64_t bound = 2 * ((uint64_t)shape->count + 1);
  bool may = table->array_length || (key.tag == TAG_INTEGER && key.as.bits - 1 < bound);
  for (uint32_t slot = 0; slot < shape->count && !may; slot++) {
    may = shape->keys[slot].as.bits - 1 < bound;
  }
  return may;
}

// The capacity that the array part should have, once `key` is in the table. Takes from `key_count`
// the keys that would move there, and adds those that would leave.
static NOINLINE size_t count_indexes(const Table *table, Value key, size_t *key_count) {
  const Shape *shape = table->shape;
  Census census = {0};
  census_add_array(&census, table);
  *key_count += census.total;
  census_add(&census, key);
  for (uint32_t slot = 0; shape->has_indexes && slot < shape->count; slot++) {
    if (*cell_tag(table->slots, slot) != TAG_NIL)
      census_add(&census, key_value(&shape->keys[slot]));
  }
  size_t held, capacity = census_best_capacity(&census, &held);
  *key_count -= held;
  return capacity;
}

static bool review(Heap *heap, Table *table, Value key, bool counts_indexes) {
  const Shape *shape = table->shape;
  size_t value_count = cells_count_values(table->slots, 0, shape->count);
  size_t key_count = value_count + 1, array_capacity = table->array_capacity;
  if (counts_indexes) {
    array_capacity = may_fill_array(table, key) ? count_indexes(table, key, &key_count) : 0;
    if (array_capacity > table->array_capacity) table->heap_flags &= ~TABLE_FAILED_TO_GROW;
  }
  size_t counted = shape->count + (counts_indexes ? table->array_length : 0);
  if (counted >= LEAST_REPORTED_COUNT) counter_add(COUNTER_TABLES_RECOUNTED, counted);
  return (!is_worth_compacting(shape->count, value_count) &&
          array_capacity == table->array_capacity) ||
         table_rebuild(heap, table, array_capacity, key_count);
}

static bool is_cheap_to_count(const Table *table) {
  return table->array_capacity <= 2 * SMALL_ARRAY_CAPACITY ||
         table->array_capacity / RECOUNT_RATIO <= table->shape->count;
}

bool division_review(Heap *heap, Table *table, Value key) {
  return review(heap, table, key, table->shape->has_indexes && is_cheap_to_count(table));
}

// ---- Placing an index ----

// An index near the end of a long array part has that counted though it is not cheap, because the
// array is then likely to grow. If it does not, there is no second try until it has.
static bool may_try_to_grow(const Table *table) {
  return !(table->heap_flags & TABLE_FAILED_TO_GROW) || is_cheap_to_count(table);
}

static bool try_to_grow(Heap *heap, Table *table, int64_t index) {
  if (!review(heap, table, value_integer(index), true)) return false;
  if ((uint64_t)index > table->array_capacity) table->heap_flags |= TABLE_FAILED_TO_GROW;
  return true;
}

// Whether the slots are so many that a review for the sake of the array part would not pay.
static bool slots_dwarf_array(const Table *table) {
  return table->shape->count / RECOUNT_RATIO > MAXIMUM(table->array_capacity, SMALL_ARRAY_CAPACITY);
}

// For the index just past the array part's length. Usually the array doubles. But a queue pops from
// the front, so its array is mostly nils and would double for ever; that gets a review instead.
static bool extend_sequence(Heap *heap, Table *table, int64_t index) {
  size_t capacity = table->array_capacity;
  if (!(table->flags & TABLE_IS_SPARSE) &&
      (capacity < SMALL_ARRAY_CAPACITY || slots_dwarf_array(table) ||
       2 * cells_count_values(table->array, 0, capacity) >= capacity)) {
    size_t doubled = power_of_two_from(MAXIMUM(capacity + 1, FIRST_ARRAY_CAPACITY));
    if (!table_reserve_array(heap, table, doubled)) return false;
    table->heap_flags &= ~TABLE_FAILED_TO_GROW;
    return true;
  }
  if (!try_to_grow(heap, table, index)) return false;
  if (table->shape->has_indexes || (uint64_t)index > table->array_capacity)
    table->flags |= TABLE_IS_SPARSE;
  return true;
}

// A small array's capacity may have been learned from other tables. Before it can affect a border,
// it is made what the length alone implies.
static bool settle_capacity(Heap *heap, Table *table) {
  if (table->array_capacity > SMALL_ARRAY_CAPACITY) return true;
  size_t capacity = power_of_two_from(table->array_length);
  return table_reserve_array(heap, table, capacity) && table_shrink_array(heap, table, capacity);
}

// Whether the next index of the sequence waits for the review, as other indexes do. It does among a
// few of those, and where a review of its own would be dear and could be asked for over and over.
static bool next_index_waits(const Table *table, bool is_reviewed) {
  if (!may_try_to_grow(table)) return true;
  if (table->shape->count < SMALL_ARRAY_CAPACITY) return table->shape->has_indexes && !is_reviewed;
  return table->flags & TABLE_IS_SPARSE && slots_dwarf_array(table);
}

bool division_place_index(Heap *heap, Table *table, int64_t index) {
  uint32_t count = table->shape->count;
  bool is_reviewed = !(count & (count - 1));
  if (index == (int64_t)table->array_length + 1 && !next_index_waits(table, is_reviewed))
    return extend_sequence(heap, table, index);
  bool is_first_gap = !(table->flags & TABLE_IS_SPARSE);
  if (is_first_gap && !settle_capacity(heap, table)) return false;
  if ((uint64_t)index > table->array_capacity && is_reviewed) {
    bool is_near = is_first_gap && (uint64_t)index <= 2UL * table->array_capacity;
    bool is_done = is_near && may_try_to_grow(table)
                       ? try_to_grow(heap, table, index)
                       : review(heap, table, value_integer(index), is_cheap_to_count(table));
    if (!is_done) return false;
  }
  table->flags |= TABLE_IS_SPARSE;
  return true;
}

// ---- Borders ----

static bool has_value(const Table *table, uint64_t index) {
  return table_get_integer(table, (int64_t)index).tag != TAG_NIL;
}

// `present` is zero or an index with a value, and `absent` a higher one with none.
static uint64_t bisect(const Table *table, uint64_t present, uint64_t absent) {
  while (present + 1 < absent) {
    uint64_t middle = present + (absent - present) / 2;
    *(has_value(table, middle) ? &present : &absent) = middle;
  }
  return present;
}

// Any border would do for the manual. These are the probes that find the one that PUC Lua gives.
static uint64_t search_border(const Table *table) {
  uint64_t capacity = table->array_capacity;
  if (table->array_length < capacity) {
    return table->array_length == capacity - 1 ? capacity - 1 : bisect(table, 0, capacity);
  }
  if (!has_value(table, capacity + 1)) return capacity;
  for (uint64_t present = MAXIMUM(capacity, 1);;) {
    uint64_t probe = MINIMUM(2 * present, INT64_MAX);
    if (!has_value(table, probe)) return bisect(table, present, probe);
    if (probe == INT64_MAX) return probe;
    present = probe;
  }
}

int64_t division_find_border(Table *table) {
  uint64_t border = search_border(table);
  // If the search gives the plain length, the gaps may have been filled. The table is then treated
  // as a sequence again, until another index is set past a gap.
  if (border == table->array_length && !table->shape->has_indexes &&
      !(table->flags & TABLE_IS_READ_ONLY)) {
    table->flags &= ~TABLE_IS_SPARSE;
  }
  return (int64_t)border;
}
