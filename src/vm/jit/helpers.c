// The helpers that exist only for machine code, and the table that gives every helper its address.
// Most others are plain functions of the heap. None runs Lua code or throws: one that cannot finish
// says so, and the code exits or takes its general path.
#include "vm/jit/helpers.h"

#include <errno.h>

#include "heap/exposed_strings.h"
#include "heap/stand_ins.h"
#include "heap/strings.h"
#include "heap/types.h"
#include "heap/vacancies.h"
#include "model/arithmetic.h"
#include "vm/closing.h"
#include "vm/foreign/planning.h"
#include "vm/profile/sampler.h"
#include "vm/typed_calls.h"
#include "vm/varargs.h"
#include "vm/vm.h"

// Machine code takes the size of each removed object from `charges_left`, and comes here when that
// falls below zero. Programs loop until a finalizer runs, so such code must still bring
// collections.
static void helper_pay_charges(Isolate *isolate) {
  enum { CREDIT_BYTES = 16 << 10 };
  heap_charge_removed(isolate, (size_t)(CREDIT_BYTES - isolate->charges_left));
  isolate->charges_left = CREDIT_BYTES;
}

// ---- Tables ----

static int64_t helper_find_string(const Shape *shape, String *string) {
  string_hash(string);
  return shape_find_string(shape, string);
}

// Machine code tells a built-in by its address, so a tag is callee id enough for one.
static const LookupEntry *helper_lookup_entry(Isolate *isolate, Table *metatable, String *name) {
  Value found = type_lookup_keeping_shapes(isolate, metatable, value_string(name));
  CalleeId callee_id = found.tag == TAG_CLOSURE ? found.as.closure->function_id : found.tag;
  isolate->lookup_result = (LookupEntry){.callee_id = callee_id, .value = found.as};
  return &isolate->lookup_result;
}

static bool may_have_metamethod(const Table *table) {
  return UNLIKELY(metatable_may_have(table->metatable, EVENT_NEW_INDEX));
}

// A store that __newindex would see is left to the VM. This case is apart so that the others need
// not keep their arguments across a call.
static NOINLINE bool overwrite_only(Isolate *isolate, Table *table, Value key, Value value) {
  return table_get(table, key).tag != TAG_NIL &&
         table_set(isolate, table, key, value) == STORE_DONE;
}

static bool helper_table_set(Isolate *isolate, Table *table, Value key, Value value) {
  if (may_have_metamethod(table)) return overwrite_only(isolate, table, key, value);
  return table_set(isolate, table, key, value) == STORE_DONE;
}

static bool helper_table_set_item(Isolate *isolate, Table *table, int64_t key, Value value) {
  if (may_have_metamethod(table)) return overwrite_only(isolate, table, value_integer(key), value);
  return table_set_integer(isolate, table, key, value) == STORE_DONE;
}

static bool helper_table_set_field(Isolate *isolate, Table *table, String *name, Value value) {
  if (may_have_metamethod(table)) return overwrite_only(isolate, table, value_string(name), value);
  return table_set_field(isolate, table, name, value) == STORE_DONE;
}

static bool helper_table_set_list(Isolate *isolate, Table *table, uint32_t first_index,
                                  const Value *values, uint32_t count) {
  return table_set_list(isolate, table, first_index, values, count) == STORE_DONE;
}

// Declaring CHANGES_LAYOUT would cost every loop with a `#t` in it all that it knows about layouts,
// so the narrower effect is checked instead.
static int64_t helper_table_length(Table *table) {
  const Table before = *table;
  int64_t border = table_length(table);
  (void)before;
  assert(table->shape == before.shape && table->slots == before.slots &&
         table->array == before.array && table->array_capacity == before.array_capacity &&
         !((table->flags ^ before.flags) & ~TABLE_IS_SPARSE));
  return border;
}

// ---- Strings and comparisons ----

static String *helper_concat(Isolate *isolate, const Value *parts, int count) {
  for (int i = 0; i < count; i++) {
    if (!tag_is_text(parts[i].tag)) return NULL;
  }
  return string_concat(isolate, parts, count);
}

static String *helper_string_sub(Isolate *isolate, String *string, int64_t first, int64_t last) {
  size_t start = slice_start(first, string->length), end = slice_end(last, string->length);
  return start < end ? string_slice(isolate, string, start, end) : runtime.strings.empty;
}

static bool helper_string_equal(const String *a, const String *b) { return string_equal(a, b); }

static int64_t helper_string_compare(const String *a, const String *b) {
  return vm_compare_strings(a, b);
}

static uint8_t helper_equal(Value a, Value b) {
  if (vm_raw_equal(a, b)) return true;
  if (value_is_foreign(a) || value_is_foreign(b)) return EQUAL_UNRESOLVED;
  return a.tag == b.tag && (vm_may_define_equality(&a) || vm_may_define_equality(&b))
             ? EQUAL_UNRESOLVED
             : false;
}

// ---- Upvalues ----

// For an upvalue that machine code has just closed, or opened for a variable that nothing assigns.
static void helper_identify_content(Upvalue *upvalue) {
  Value value = value_load(upvalue->location);
  upvalue->content = upvalue->location == &upvalue->closed
                         ? content_of(value)
                         : content_when_opened(value, ASSIGNED_BY_NONE);
}

// ---- The FFI ----

static String *helper_expose_string(Isolate *isolate, String *string) {
  return string_expose(isolate, string);
}

static void *helper_foreign_type(Isolate *isolate, String *text) {
  return foreign_cached_type(isolate, text);
}

static void *helper_errno_address(Isolate *isolate) {
  (void)isolate;
  return &errno;
}

static void helper_stop_reading(Isolate *isolate) { reader_stop(isolate); }

static void helper_copy_bytes(void *to, void *from, size_t size_bytes) {
  memmove(to, from, size_bytes);
}

static void helper_fill_bytes(void *to, int byte, size_t size_bytes) {
  memset(to, byte, size_bytes);
}

// ---- From the rows ----

VM_HELPERS(AS_HELPER_CHECK)

void helper_tables_fill(HelperTables *tables) {
  memcpy(tables->functions, runtime.libraries.helpers, sizeof tables->functions);
#define AS_ASSIGNMENT(id, function, ...) \
  tables->functions[HELPER_##id] = (void (*)(void))(function);
  VM_HELPERS(AS_ASSIGNMENT)
#undef AS_ASSIGNMENT
  for (int tag = 0; tag < TAG_COUNT; tag++) {
    tables->type_names[tag] = runtime.strings.type_names[tag_public_type((Tag)tag)];
  }
  memcpy(tables->byte_strings, runtime.strings.single_bytes, sizeof tables->byte_strings);
}
