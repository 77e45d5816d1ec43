// The allocations and raw stores that the VM and the libraries make most, each wrapped as
// allocation.h describes, and the errors that they end in.
#include "vm/allocation.h"

#include "base/counters.h"
#include "heap/collector.h"
#include "heap/copies.h"
#include "heap/overdraft.h"
#include "heap/string_views.h"
#include "heap/strings.h"
#include "vm/limits.h"

void vm_collect_in_emergency(lua_State *L) {
  READING(L->isolate);
  heap_collect(L);
  counter_increment(COUNTER_GC_EMERGENCY);
  // Only the next attempt shows whether the limit is to blame.
  heap_take_refusal(L->isolate);
}

String *vm_new_string(lua_State *L, const char *bytes, size_t length) {
  return ALLOCATE_OR_THROW(L, string_new(L->isolate, bytes, length));
}

String *vm_slice_string(lua_State *L, String *string, size_t start, size_t end) {
  return ALLOCATE_OR_THROW(L, string_slice(L->isolate, string, start, end));
}

// A program could hand C one such view after another, so the overdraft must end somewhere. If even
// the C library has no memory, the caller gets the bytes as they are. Their buffer ends in a zero,
// so it is safe to read them for the moment that the call has left.
const char *vm_view_text(lua_State *L, StringView *view) {
  Isolate *isolate = L->isolate;
  const char *text = ALLOCATE_OR_FAIL(L, string_view_seal(isolate, view));
  if (LIKELY(text != NULL)) return text;
  heap_take_refusal(isolate);
  if (string_view_reclaim_tip(isolate, view)) return view->bytes;
  text = string_view_overdraw(isolate, view);
  if (!text || overdraft_is_deep(isolate)) limits_stop_for_memory(isolate);
  return text ? text : view->bytes;
}

void vm_fill_blank(lua_State *L, Table *blank) {
  Isolate *isolate = L->isolate;
  size_t before_bytes = overdraft_bytes(isolate);
  if (!copies_fill(isolate, blank)) vm_throw_out_of_memory(L);
  if (overdraft_bytes(isolate) > before_bytes && overdraft_is_deep(isolate)) {
    limits_stop_for_memory(isolate);
  }
}

String *vm_new_long_string(lua_State *L, size_t length) {
  return ALLOCATE_OR_THROW(L, string_new_long(L->isolate, length));
}

String *vm_number_to_string(lua_State *L, Value number) {
  return ALLOCATE_OR_THROW(L, string_from_number(L->isolate, number));
}

String *vm_join(lua_State *L, const Value *parts, int count) {
  return ALLOCATE_OR_THROW(L, string_concat(L->isolate, parts, count));
}

Table *vm_new_table(lua_State *L, uint32_t slot_count, uint32_t array_count) {
  return ALLOCATE_OR_THROW(L, table_new(L->isolate, slot_count, array_count));
}

static void *resize_array(Isolate *isolate, void *array, size_t old_bytes, size_t new_bytes) {
  return array ? heap_block_resize(isolate, array, old_bytes, new_bytes)
               : heap_block_allocate(isolate, new_bytes);
}

void *vm_try_grow_array(lua_State *L, void *array, uint32_t *capacity, size_t item_bytes) {
  uint32_t grown = array ? 2 * *capacity : 4;
  size_t old_bytes = *capacity * item_bytes;
  size_t new_bytes = grown * item_bytes;
  void *block = ALLOCATE_OR_FAIL(L, resize_array(L->isolate, array, old_bytes, new_bytes));
  if (block) *capacity = grown;
  return block;
}

Value vm_take_memory_error(lua_State *L) {
  bool is_over_limit = heap_take_refusal(L->isolate);
  if (is_over_limit) counter_increment(COUNTER_LIMITS_MEMORY);
  return value_string(is_over_limit ? runtime.strings.over_memory_limit
                                    : runtime.strings.out_of_memory);
}

void vm_store_failed(lua_State *L, StoreStatus status, bool is_first_try, Table *table, Value key,
                     Value value) {
  if (status == STORE_BLANK) return vm_fill_blank(L, table);
  if (status == STORE_NIL_KEY) vm_error(L, "table index is nil");
  if (status == STORE_NAN_KEY) vm_error(L, "table index is NaN");
  if (status == STORE_READ_ONLY) vm_error(L, "attempt to modify a read-only table");
  if (!is_first_try) vm_throw_out_of_memory(L);
  vm_push(L, value_table(table));
  vm_push(L, key);
  vm_push(L, value);
  vm_collect_in_emergency(L);
  L->top -= 3;
}

void vm_raw_set(lua_State *L, Table *table, Value key, Value value) {
  READING(L->isolate);
  STORE_OR_THROW(L, table_set(L->isolate, table, key, value), table, key, value);
}

void vm_raw_set_integer(lua_State *L, Table *table, int64_t key, Value value) {
  READING(L->isolate);
  STORE_OR_THROW(L, table_set_integer(L->isolate, table, key, value), table, value_nil(), value);
}

bool vm_try_to_replace_stand_in(lua_State *L, Table *table) {
  READING(L->isolate);
  return ALLOCATE_OR_FAIL(L, stand_in_replace(L->isolate, table));
}

void vm_set_metatable(lua_State *L, Value value, Table *metatable) {
  READING(L->isolate);
  Isolate *isolate = L->isolate;
  Value held = metatable ? value_table(vm_filled(L, metatable)) : value_nil();
  if (value.tag == TAG_TABLE) {
    Table *table = value.as.table;
    STORE_OR_THROW(L, table_set_metatable(isolate, table, metatable), table, value_nil(), held);
  } else if (value.tag == TAG_USERDATA) {
    if (value_is_foreign(value)) vm_error(L, "cannot set the metatable of C data");
    bool has_finalizer = metatable_get(metatable, EVENT_GC).tag != TAG_NIL;
    if (has_finalizer) heap_watch_finalizer(isolate, value.as.object);
    value.as.userdata->metatable = metatable;
    heap_barrier(isolate, value.as.object, held, NULL);
  } else {
    isolate->metatables[tag_public_type(value.tag)] = metatable;
  }
}
