// The table library, but for sorting.
#include "heap/storage.h"
#include "heap/vacancies.h"
#include "lib/direct.h"
#include "lib/sequence.h"
#include "lib/string_builder.h"
#include "lualib.h"
#include "vm/allocation.h"

void check_imitates_table(lua_State *L, int number, unsigned uses) {
  const Table *metatable =
      number <= argument_count(L) ? vm_metatable(L->isolate, argument(L, number)) : NULL;
  for (; uses; uses &= uses - 1) {
    Event event = (Event)__builtin_ctz(uses);
    if (metatable_get(metatable, event).tag == TAG_NIL) argument_type_error(L, number, "table");
  }
}

void sequence_record_cells(lua_State *L, Table *table, size_t first_cell, size_t count) {
  if (table->flags & TABLE_MAPS_ARRAY) vacancies_note_stores(table, false, first_cell, count);
  for (size_t i = first_cell; i < first_cell + count && table->object.marks & MARK_BARRIER; i++) {
    heap_barrier(L->isolate, &table->object, cell_load(table->array, i), &table->array[i]);
  }
}

// ---- create ----

static bool is_size_hint(int64_t count) { return count >= 0 && count <= INT32_MAX; }

Table *direct_table_create(Isolate *isolate, int64_t item_count, Value given_field_count) {
  int64_t field_count = 0;
  if (!direct_optional_integer(given_field_count, &field_count) || !is_size_hint(item_count) ||
      !is_size_hint(field_count)) {
    return NULL;
  }
  Table *table = table_new(isolate, (uint32_t)field_count, (uint32_t)item_count);
  if (table) table_expect_items(table);
  return table;
}

int builtin_table_create(lua_State *L) {
  int64_t item_count = check_integer(L, 1), field_count = optional_integer(L, 2, 0);
  check_argument(L, is_size_hint(item_count), 1, "out of range");
  check_argument(L, is_size_hint(field_count), 2, "out of range");
  if (field_count > CAPACITY_LIMIT) vm_error(L, "table overflow");
  Table *table =
      ALLOCATE_OR_THROW(L, direct_table_create(L->isolate, item_count, value_integer(field_count)));
  return return_new(L, value_table(table));
}

// ---- Moving items ----

static NOINLINE void copy_cells(lua_State *L, const Table *source, int64_t from, Table *target,
                                int64_t to, int64_t count) {
  Payload *to_cells = target->array, *from_cells = source->array;
  memmove(to_cells + to - 1, from_cells + from - 1, (size_t)count * sizeof(Payload));
  memmove(cell_tag(to_cells, (size_t)(to + count - 2)),
          cell_tag(from_cells, (size_t)(from + count - 2)), (size_t)count);
  sequence_record_cells(L, target, (size_t)to - 1, (size_t)count);
}

// Copies `count` items, and goes `backward` where that spares some before they are read. It is
// inline to spare a frame on the C stack while a metamethod runs.
static ALWAYS_INLINE void copy_items(lua_State *L, Value source, int64_t from, Value target,
                                     int64_t to, int64_t count, bool backward) {
  if (count == 0) return;
  if (sequence_has_cells(source, from, (uint64_t)count, SEQUENCE_READ) &&
      sequence_has_cells(target, to, (uint64_t)count, SEQUENCE_WRITE)) {
    copy_cells(L, source.as.table, from, target.as.table, to, count);
    return;
  }
  for (int64_t done = 0; done < count; done++) {
    int64_t step = backward ? count - 1 - done : done;
    sequence_set(L, target, to + step, sequence_get(L, source, from + step));
    limits_check(L);
  }
}

static NOINLINE void insert_within(lua_State *L, Value sequence, int64_t after_last) {
  if (argument_count(L) != 3) library_error(L, "wrong number of arguments to 'insert'");
  int64_t position = check_integer(L, 2);
  check_argument(L, (uint64_t)position - 1 < (uint64_t)after_last, 2, "position out of bounds");
  if (position < after_last) {
    // The last item goes alone, as it makes the array longer.
    sequence_set(L, sequence, after_last, sequence_get(L, sequence, after_last - 1));
    copy_items(L, sequence, position, sequence, position + 1, after_last - 1 - position, true);
  }
  sequence_set(L, sequence, position, argument(L, 3));
}

int builtin_table_insert(lua_State *L) {
  READING(L->isolate);
  Value sequence = check_sequence(L, 1, SEQUENCE_ALL);
  int64_t after_last = integer_add(sequence_length(L), 1);
  if (LIKELY(argument_count(L) == 2)) {
    sequence_set(L, sequence, after_last, argument(L, 2));
  } else {
    insert_within(L, sequence, after_last);
  }
  vm_poll(L);
  return 0;
}

int builtin_table_remove(lua_State *L) {
  READING(L->isolate);
  Value sequence = check_sequence(L, 1, SEQUENCE_ALL);
  int64_t last = sequence_length(L);
  int64_t position = optional_integer(L, 2, last);
  check_argument(L, position == last || (uint64_t)position - 1 <= (uint64_t)last, 2,
                 "position out of bounds");
  Value removed = sequence_get(L, sequence, position);
  vm_push(L, removed);
  if (position < last) {
    copy_items(L, sequence, position + 1, sequence, position, integer_subtract(last, position),
               false);
  }
  sequence_set(L, sequence, MAXIMUM(position, last), value_nil());
  return 1;
}

static int table_move(lua_State *L) {
  READING(L->isolate);
  int64_t first = check_integer(L, 2);
  int64_t last = check_integer(L, 3);
  int64_t to = check_integer(L, 4);
  int target_number = argument_is_absent_or_nil(L, 5) ? 1 : 5;
  Value source = check_sequence(L, 1, SEQUENCE_READ);
  Value target = check_sequence(L, target_number, SEQUENCE_WRITE);
  if (first <= last) {
    int64_t span, to_last;
    check_argument(L, !__builtin_sub_overflow(last, first, &span) && span < INT64_MAX, 3,
                   "too many elements to move");
    check_argument(L, !__builtin_add_overflow(to, span, &to_last), 4, "destination wrap around");
    bool overlaps = first < to && to <= last && vm_equal(L, source, target);
    copy_items(L, source, first, target, to, span + 1, overlaps);
  }
  return return_new(L, target);
}

// ---- concat ----

// Joins cells that all hold strings, straight into a result of the right length.
static bool concat_strings(StringBuilder *builder, const Payload *cells, size_t first, size_t end,
                           const String *separator) {
  size_t length = 0;
  for (size_t i = first; i < end; i++) {
    limits_check_at_step(builder->L, i + 1);
    if (*cell_tag(cells, i) != TAG_STRING ||
        __builtin_add_overflow(length, cells[i].string->length + separator->length, &length)) {
      return false;
    }
  }
  char *at = builder_claim(builder, length - separator->length);
  for (size_t i = first;; limits_check(builder->L)) {
    at = copy_bytes(at, string_bytes(cells[i].string), cells[i].string->length);
    if (++i == end) return true;
    if (separator->length) at = copy_bytes(at, separator->bytes, separator->length);
  }
}

static void concat_item(StringBuilder *builder, Value sequence, int64_t index) {
  lua_State *L = builder->L;
  Value item = sequence_get(L, sequence, index);
  vm_push(L, item);
  if (!builder_append_value(builder, item)) {
    library_error(L, "invalid value (%s) at index %I in table for 'concat'", luaL_typename(L, -1),
                  (lua_Integer)index);
  }
  L->top--;
}

static int table_concat(lua_State *L) {
  READING(L->isolate);
  Value sequence = check_sequence(L, 1, SEQUENCE_READ | SEQUENCE_MEASURE);
  int64_t length = sequence_length(L);
  const String *separator = optional_string(L, 2, runtime.strings.empty);
  int64_t first = optional_integer(L, 3, 1);
  int64_t last = optional_integer(L, 4, length);
  if (first > last) return return_value(L, value_string(runtime.strings.empty));

  StringBuilder builder;
  builder_start(&builder, L);
  bool is_in_array =
      sequence.tag == TAG_TABLE && first >= 1 && last <= sequence.as.table->array_length;
  if (is_in_array && concat_strings(&builder, sequence.as.table->array, (size_t)first - 1,
                                    (size_t)last, separator)) {
    return builder_finish(&builder);
  }
  for (int64_t index = first;; index++) {
    concat_item(&builder, sequence, index);
    if (index == last) return builder_finish(&builder);
    builder_append(&builder, separator->bytes, separator->length);
    limits_check(L);
  }
}

// ---- pack and unpack ----

static int table_pack(lua_State *L) {
  int count = argument_count(L);
  Table *table = vm_new_table(L, 1, (uint32_t)count);
  vm_push(L, value_table(table));
  // The room is there already.
  if (table_set_list(L->isolate, table, 0, L->base, (uint32_t)count) != STORE_DONE) UNREACHABLE();
  String *name = runtime.strings.single_bytes['n'];
  if (table_set_field(L->isolate, table, name, value_integer(count)) != STORE_DONE) {
    vm_raw_set(L, table, value_string(name), value_integer(count));
  }
  vm_poll(L);
  return 1;
}

ValueList direct_table_unpack(lua_State *L, Table *table, Value from, Value to) {
  int64_t first = 1, last = 0;
  if (!sequence_is_raw(value_table(table), SEQUENCE_READ | SEQUENCE_MEASURE) ||
      !direct_optional_integer(from, &first) || !direct_optional_integer(to, &last)) {
    return direct_failure();
  }
  if (to.tag == TAG_NIL) last = table_length(table);
  if (first > last) return direct_no_results(L);
  uint64_t span = (uint64_t)last - (uint64_t)first;
  if (span >= INT32_MAX || !direct_results_fit(L, span + 1)) return direct_failure();
  Value *results = L->top;
  for (uint64_t i = 0; i <= span; i++) {
    value_store(&results[i], table_get_integer(table, first + (int64_t)i));
  }
  return (ValueList){(int64_t)span + 1};
}

int builtin_table_unpack(lua_State *L) {
  READING(L->isolate);
  Value sequence = argument(L, 1);
  vm_fill(L, sequence);
  if (!sequence_is_raw(sequence, SEQUENCE_READ | SEQUENCE_MEASURE)) record_indirect_call(L);
  int64_t first = optional_integer(L, 2, 1);
  int64_t last = argument_is_absent_or_nil(L, 3) ? sequence_length(L) : check_integer(L, 3);
  if (first > last) return 0;
  uint64_t span = (uint64_t)last - (uint64_t)first;
  if (span >= INT32_MAX || !results_fit(L, span + 1))
    library_error(L, "too many results to unpack");
  int count = (int)span + 1;
  if (sequence_has_cells(sequence, first, span + 1, SEQUENCE_READ)) {
    const Payload *cells = sequence.as.table->array;
    Value *results = L->top;
    for (int i = 0; i < count; i++)
      value_store(&results[i], cell_load(cells, (size_t)(first - 1 + i)));
    L->top = results + count;
  } else {
    for (int i = 0; i < count; i++) {
      Value item = sequence_get(L, sequence, first + i);
      vm_reserve(L, 1);
      vm_push(L, item);
    }
  }
  return count;
}

static const luaL_Reg functions[] = {
    {"concat", table_concat},
#if DIALECT_HAS_TABLE_CREATE
    {"create", builtin_table_create},
#endif
    {"insert", builtin_table_insert},
    {"move", table_move},
    {"pack", table_pack},
    {"remove", builtin_table_remove},
    {"sort", table_library_sort},
    {"unpack", builtin_table_unpack},
};

int luaopen_table(lua_State *L) {
  LIBRARY_OPEN(L, LIBRARY_TABLE, functions);
  return 1;
}
