// table.sort is a merge sort: it makes the fewest calls to a comparator, which is where the time
// goes, it has no bad input, and no answer can lead it out of bounds.
//
// An array of integers, of floats or of strings in natural order is sorted in place. Anything else
// is copied to a table that no comparator can reach, and written back once its order is known.
#include "base/counters.h"
#include "lib/sequence.h"
#include "model/short_text.h"
#include "platform/locales.h"

enum {
  LONGEST_FIRST_RUN = 6,
  COUNTED_LENGTH = 256,  // shorter sorts are too frequent to touch a shared counter
};

typedef struct SortContext {
  lua_State *L;
  Table *items;  // the copy; what is sorted is the list of its indexes
  Value comparator;
} SortContext;

typedef bool Less(const SortContext *comparison, Payload a, Payload b);

// ---- The algorithm, inlined once for each order ----

static ALWAYS_INLINE void insertion_sort(Payload *keys, Payload *end, const SortContext *comparison,
                                         Less less) {
  for (Payload *next = keys + 1; next < end; next++) {
    Payload key = *next, *hole = next;
    for (; hole > keys && less(comparison, key, hole[-1]); hole--) *hole = hole[-1];
    *hole = key;
  }
}

// Merges two neighbouring runs, the first by way of `spare`. No branch depends on an answer. If the
// call is stopped, the keys are all still there.
static ALWAYS_INLINE void merge(Payload *to, Payload *right, const Payload *end, Payload *spare,
                                const SortContext *comparison, Less less) {
  if (!less(comparison, right[0], right[-1])) return;
  const Payload *left = memcpy(spare, to, (size_t)(right - to) * sizeof *to);
  const Payload *left_end = left + (right - to);
  Isolate *isolate = comparison->L->isolate;
  while (left < left_end && right < end && !limits_must_stop(isolate)) {
    uint64_t left_bits = left->bits, right_bits = right->bits;
    uint64_t takes_right = less(comparison, *right, *left);
    to++->bits = left_bits ^ ((left_bits ^ right_bits) & -takes_right);
    right += takes_right;
    left += 1 - takes_right;
  }
  memcpy(to, left, (size_t)(left_end - left) * sizeof *to);
}

static size_t spare_count(size_t count) { return count / 2 + 1; }

// At each level the keys are cut into 2^level runs whose lengths differ by one at most. It gives
// up if the call is stopped.
static ALWAYS_INLINE void merge_sort(Payload *keys, size_t count, Payload *spare,
                                     const SortContext *comparison, Less less) {
  int level = 0;
  while (count > (size_t)LONGEST_FIRST_RUN << level) level++;
#define RUN(index) (keys + ((index) * count >> level))
  Isolate *isolate = comparison->L->isolate;
  for (size_t i = 0; i < (size_t)1 << level; i++) {
    insertion_sort(RUN(i), RUN(i + 1), comparison, less);
    if (limits_must_stop(isolate)) return;
  }
  for (; level > 0; level--) {
    for (size_t i = 0; i < (size_t)1 << level; i += 2) {
      merge(RUN(i), RUN(i + 1), RUN(i + 2), spare, comparison, less);
      if (limits_must_stop(isolate)) return;
    }
  }
#undef RUN
}

// Memory that lasts until the function returns. It pushes a value.
static Payload *borrow_keys(lua_State *L, size_t count) {
  String *storage =
      vm_new_long_string(L, MAXIMUM(count * sizeof(Payload), SHORT_STRING_LENGTH + 1));
  vm_push(L, value_string(storage));
  return (Payload *)storage->bytes;
}

// ---- In place ----

static bool integer_less(const SortContext *comparison, Payload a, Payload b) {
  (void)comparison;
  return a.integer < b.integer;
}

static bool float_less(const SortContext *comparison, Payload a, Payload b) {
  (void)comparison;
  return a.number < b.number;
}

static bool string_less(const SortContext *comparison, Payload a, Payload b) {
  (void)comparison;
  return vm_compare_strings(a.string, b.string) < 0;
}

static ALWAYS_INLINE bool bytes_less(const SortContext *comparison, Payload a, Payload b) {
  (void)comparison;
  return string_order(a.string, b.string) < 0;
}

static NOINLINE bool sort_in_place(lua_State *L, Value sequence, size_t count) {
  if (!sequence_has_cells(sequence, 1, count, SEQUENCE_WRITE)) return false;
  Payload *cells = sequence.as.table->array;
  Tag tag = *cell_tag(cells, 0);
  bool is_uniform = memcmp(cell_tag(cells, count - 1), cell_tag(cells, count - 2), count - 1) == 0;
  if (!is_uniform || (!tag_is_number(tag) && tag != TAG_STRING)) return false;

  // This sort calls no Lua code, so it can afford room on the C stack.
  Payload few[256];
  Payload *spare = spare_count(count) <= COUNT_OF(few) ? few : borrow_keys(L, spare_count(count));
  SortContext comparison = {.L = L};
  // This may take long, and looks at nothing that a patch can change.
  reader_stop(L->isolate);
  if (tag == TAG_INTEGER) {
    merge_sort(cells, count, spare, &comparison, integer_less);
  } else if (tag == TAG_FLOAT) {
    merge_sort(cells, count, spare, &comparison, float_less);
  } else if (locale_collates_by_bytes()) {
    merge_sort(cells, count, spare, &comparison, bytes_less);
    if (count >= COUNTED_LENGTH) counter_increment(COUNTER_SORTS_BY_BYTES);
  } else {
    merge_sort(cells, count, spare, &comparison, string_less);
  }
  reader_start(L->isolate);
  if (tag == TAG_STRING) sequence_record_cells(L, sequence.as.table, 0, count);
  limits_check(L);
  if (count >= COUNTED_LENGTH) counter_increment(COUNTER_SORTS_IN_PLACE);
  return true;
}

// ---- By a copy ----

// Pushes the comparator and its arguments. This is out of line so that the C frame which the
// lookups need is gone before the call, since a comparator may itself sort.
static NOINLINE void push_comparison(const SortContext *comparison, Payload a, Payload b) {
  Value *call = comparison->L->top;
  value_store(&call[0], comparison->comparator);
  value_store(&call[1], table_get_integer(comparison->items, a.integer));
  value_store(&call[2], table_get_integer(comparison->items, b.integer));
  comparison->L->top = call + 3;
}

static NOINLINE bool item_less(const SortContext *comparison, Payload a, Payload b) {
  lua_State *L = comparison->L;
  push_comparison(comparison, a, b);
  Value *call = L->top - 3;
  if (call->tag == TAG_NIL) {
    L->top = call;
    return vm_less(L, value_load(&call[1]), value_load(&call[2]));
  }
  vm_call(L, call, 1);
  return tag_is_truthy((--L->top)->tag);
}

// Copies the items from `index` on. It stops early at one that only __index can give, and returns
// the index that it has come to. That way its own C frame is gone before any Lua code runs.
static NOINLINE int64_t copy_own_items(const SortContext *comparison, int64_t index, int64_t last) {
  lua_State *L = comparison->L;
  Value sequence = argument(L, 1), copy = value_table(comparison->items);
  for (; index <= last && sequence.tag == TAG_TABLE; index++) {
    Value item = table_get_integer(sequence.as.table, index);
    if (item.tag == TAG_NIL && sequence.as.table->metatable) break;
    sequence_set(L, copy, index, item);
    limits_check(L);
  }
  return index;
}

static NOINLINE void add_to_copy(const SortContext *comparison, int64_t index, Value item) {
  sequence_set(comparison->L, value_table(comparison->items), index, item);
  limits_check(comparison->L);
}

// These three are out of line to keep the sort's frame small.
static NOINLINE void copy_items(SortContext *comparison, int64_t count) {
  lua_State *L = comparison->L;
  comparison->items = vm_new_table(L, 0, (uint32_t)count);
  vm_push(L, value_table(comparison->items));
  for (int64_t index = 1; (index = copy_own_items(comparison, index, count)) <= count; index++) {
    add_to_copy(comparison, index, vm_index(L, argument(L, 1), value_integer(index)));
  }
}

static NOINLINE Payload *list_indexes(lua_State *L, size_t count) {
  Payload *keys = borrow_keys(L, count + spare_count(count));
  for (size_t i = 0; i < count; i++) keys[i].integer = (int64_t)i + 1;
  return keys;
}

static NOINLINE void store_items(const SortContext *comparison, const Payload *keys, size_t count) {
  lua_State *L = comparison->L;
  Value sequence = argument(L, 1);
  for (size_t i = 0; i < count; i++) {
    sequence_set(L, sequence, (int64_t)i + 1,
                 table_get_integer(comparison->items, keys[i].integer));
  }
}

static ALWAYS_INLINE void sort_copy(lua_State *L, size_t count) {
  SortContext comparison = {.L = L, .comparator = argument(L, 2)};
  copy_items(&comparison, (int64_t)count);
  Payload *keys = list_indexes(L, count);
  merge_sort(keys, count, keys + count, &comparison, item_less);
  limits_check(L);

  // Programs get away with comparators such as `<=` on PUC Lua, so only the plainest nonsense is
  // refused: that the two ends each come before the other. PUC Lua never refuses a list of fewer
  // than four items, so neither do we.
  Payload first = keys[0], last = keys[count - 1];
  if (count >= 4 && item_less(&comparison, last, first) && item_less(&comparison, first, last)) {
    library_error(L, "invalid order function for sorting");
  }
  store_items(&comparison, keys, count);
}

int table_library_sort(lua_State *L) {
  READING(L->isolate);
  Value sequence = check_sequence(L, 1, SEQUENCE_ALL);
  int64_t count = sequence_length(L);
  if (count < 2) return 0;
  check_argument(L, count < INT32_MAX, 1, "array too big");
  bool has_comparator = !argument_is_absent_or_nil(L, 2);
  if (has_comparator) check_function(L, 2);
  if (has_comparator || !sort_in_place(L, sequence, (size_t)count)) sort_copy(L, (size_t)count);
  vm_poll(L);
  return 0;
}
