// The interpreter's fast paths for calling a metamethod that is a Lua function and belongs to the
// first operand. A `call` is the slot for that function, and the operands are above it.
#pragma once

#include "vm/access.h"
#include "vm/vm.h"

static ALWAYS_INLINE const Table *quick_metatable(const Isolate *isolate, const Value *value) {
  return LIKELY(value->tag == TAG_TABLE) ? value->as.table->metatable
                                         : vm_metatable(isolate, value_load(value));
}

// Nil if it has none, or if finding it takes more than access_metamethod() does.
static ALWAYS_INLINE Value quick_method(const Isolate *isolate, const Value *value, Event event) {
  return access_metamethod(quick_metatable(isolate, value), event);
}

// Records what operation.c would for an instruction that calls `method` with `arguments`.
// `is_indexing` says that it is an __index or a __newindex.
static ALWAYS_INLINE void quick_record_method(const Isolate *isolate, const Bytecode *bytecode,
                                              Feedback *site, Value method, const Value *arguments,
                                              bool is_indexing) {
  record_cache_flags(site, SEEN_GENERIC);
  if (!SERVES_COMPILER) return;
  Feedback *record = record_metamethod(bytecode, (uint32_t)(site - bytecode->feedback),
                                       quick_metatable(isolate, arguments), method);
  if (record && is_indexing) record_index_arguments(record, arguments);
}

// Whether a store into call[1] under the key call[2] is one that __newindex is asked about.
static ALWAYS_INLINE bool quick_store_is_new(const Value *call) {
  return call[1].tag != TAG_TABLE ||
         (call[1].as.table->shape->id == SHAPE_ID_EMPTY && call[2].tag == TAG_STRING) ||
         table_get(call[1].as.table, value_load(&call[2])).tag == TAG_NIL;
}

// Puts the __call metamethod of the value at `call` before it, and moves `*top` up. False if that
// needs call_resolve().
static ALWAYS_INLINE bool quick_resolve_call(const lua_State *L, Value *call, Value **top) {
  Value method = quick_method(L->isolate, call, EVENT_CALL);
  if (method.tag != TAG_CLOSURE || *top >= L->stack_limit) return false;
  for (Value *to = (*top)++; to > call; to--) value_copy(to, to - 1);
  value_store(call, method);
  return true;
}
