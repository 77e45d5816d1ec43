// Stack indexes, as the C API counts them. Callers keep the manual's rules; nothing here checks.
#pragma once

#include "heap/exposed_strings.h"
#include "heap/host_strings.h"
#include "vm/vm.h"

// The slot for an index that is known to be on the stack. Callers mix both signs, so it is chosen
// without a branch.
static ALWAYS_INLINE Value *api_stack_slot(const lua_State *L, int index) {
  uintptr_t from_base = (uintptr_t)(L->base - 1), from_top = (uintptr_t)L->top;
  __asm__("" : "+r"(from_base), "+r"(from_top));
  return (Value *)(index > 0 ? from_base : from_top) + index;
}

// The slot for a valid index; NULL for one that is only acceptable.
static ALWAYS_INLINE Value *api_slot(lua_State *L, int index) {
  if (LIKELY(index > LUA_REGISTRYINDEX)) {
    Value *slot = api_stack_slot(L, index);
    if (!slot) UNREACHABLE();
    return LIKELY(slot < L->top) ? slot : NULL;
  }
  if (index == LUA_REGISTRYINDEX) return &L->isolate->registry;
  const Value *function = L->base - 1;
  int upvalue = LUA_REGISTRYINDEX - index - 1;
  bool exists = function->tag == TAG_C_CLOSURE && upvalue < function->as.c_closure->upvalue_count;
  return exists ? &function->as.c_closure->upvalues[upvalue] : NULL;
}

static ALWAYS_INLINE Value api_value(lua_State *L, int index) {
  const Value *slot = api_slot(L, index);
  return LIKELY(slot != NULL) ? value_load(slot) : value_nil();
}

// The bytes that C is given for a string.
static ALWAYS_INLINE const char *api_text(lua_State *L, String *string) {
  if (string_is_view(string)) return vm_view_text(L, (StringView *)string);
  if (string_is_copy_of_host_bytes(string)) return host_bytes_of_copy(string);
  return string_expose(L->isolate, string)->bytes;
}

static ALWAYS_INLINE Value api_pop(lua_State *L) { return value_load(--L->top); }

// Pushes a value that may be a reference, on a thread that may be idle. Returns its type.
static ALWAYS_INLINE int api_push(lua_State *L, Value value) {
  vm_push(L, value);
  heap_touch_thread(L);
  return tag_public_type(value.tag);
}

static ALWAYS_INLINE void api_push_new(lua_State *L, Value object) {
  api_push(L, object);
  vm_poll(L);
}

// Stores at a valid index, with the barrier that its place needs.
static inline void api_store(lua_State *L, int index, Value value) {
  value_store(api_slot(L, index), value);
  if (index < LUA_REGISTRYINDEX) {
    heap_barrier(L->isolate, L->base[-1].as.object, value, NULL);
  } else {
    heap_touch_thread(L);
  }
}
