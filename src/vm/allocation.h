// Turns a lack of memory into a Lua error. The heap never collects or throws when it cannot
// allocate: it only reports that. The VM then runs an *emergency collection*, which is a full one
// that calls no finalizer and moves no stack, and tries once more. If that fails too, it throws.
//
// So whatever the caller of one of these still needs must be reachable, as from below L->top.
#pragma once

#include "heap/stand_ins.h"
#include "model/script.h"
#include "vm/vm.h"

// Evaluates `attempt`, which yields NULL or false out of memory, at most twice.
#define ALLOCATE_OR_THROW(L, attempt)          \
  __extension__({                              \
    __auto_type outcome = (attempt);           \
    if (UNLIKELY(!outcome)) {                  \
      vm_collect_in_emergency(L);              \
      outcome = (attempt);                     \
      if (!outcome) vm_throw_out_of_memory(L); \
    }                                          \
    outcome;                                   \
  })

// The same, for a caller that must not throw: it yields what the second attempt does.
#define ALLOCATE_OR_FAIL(L, attempt) \
  __extension__({                    \
    __auto_type outcome = (attempt); \
    if (UNLIKELY(!outcome)) {        \
      vm_collect_in_emergency(L);    \
      outcome = (attempt);           \
    }                                \
    outcome;                         \
  })

// For a raw store that did not succeed. It fills a blank. If the store lacked memory and this
// `is_first_try`, it collects, keeping the three values alive. The caller then tries again.
// Otherwise it throws.
void vm_store_failed(lua_State *L, StoreStatus status, bool is_first_try, Table *table, Value key,
                     Value value);

// Evaluates `attempt`, which yields a StoreStatus, at most three times.
#define STORE_OR_THROW(L, attempt, table, key, value)                 \
  for (int failures = 0, status; (status = (attempt)) != STORE_DONE;) \
  vm_store_failed(L, status, status == STORE_BLANK || failures++ == 0, table, key, value)

// The error value for an allocation that has failed for good.
Value vm_take_memory_error(lua_State *L);

// False if even a collection finds no memory for it.
bool vm_try_to_replace_stand_in(lua_State *L, Table *table);

// The metatable of a value that is reachable, or NULL, for handing to a program. Unlike
// vm_metatable(), it never gives a stand-in (heap/stand_ins.h), nor that of a blank.
static inline Table *vm_visible_metatable(lua_State *L, Value value) {
  vm_fill(L, value);
  if (UNLIKELY(value_has_stand_in(value)) && !vm_try_to_replace_stand_in(L, value.as.table)) {
    vm_throw_out_of_memory(L);
  }
  return vm_metatable(L->isolate, value);
}

// Joins strings and numbers, which must be reachable.
String *vm_join(lua_State *L, const Value *parts, int count);

// vm_format(), but NULL if even a collection finds no memory for the string.
String *vm_try_format(lua_State *L, const char *format, va_list arguments);

// Pushes a string in lua_pushfstring()'s format.
void vm_push_format(lua_State *L, const char *format, ...);

// Doubles an array of the thread's, of which `*capacity` is the length. Returns its new address,
// or NULL if even a collection finds no memory for it.
void *vm_try_grow_array(lua_State *L, void *array, uint32_t *capacity, size_t item_bytes);

// A closure whose upvalues the caller fills in before anything can collect. NULL out of memory.
static ALWAYS_INLINE Closure *closure_allocate(Isolate *isolate, FunctionInfo *info) {
  size_t size_bytes = sizeof(Closure) + info->upvalue_count * sizeof(Upvalue *);
  Closure *closure = heap_allocate(isolate, TAG_CLOSURE, size_bytes);
  if (UNLIKELY(!closure)) return NULL;
  closure->function_id = info->id;
  closure->info = info;
  return closure;
}
