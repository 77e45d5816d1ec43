// What the C API and the standard library ask of the VM: operations with Lua's full meaning.
//
// Unless it says otherwise, a function here can run Lua code, throw, collect and move the stack of
// `L`, so every object that its caller still needs must be reachable, as from below `L->top`.
// Value arguments are kept alive for the call. None lets a yield pass.
//
// Each says for itself when it is reading (see heap/readers.h). A caller that looks inside a table
// that may be shared, or inside any metatable, needs READING().
#pragma once

#include <stdarg.h>

#include "heap/readers.h"
#include "heap/table.h"
#include "model/arithmetic.h"
#include "model/foreign.h"
#include "vm/meter.h"

// ---- The stack ----

// The caller has made room.
static inline void vm_push(lua_State *L, Value value) {
  assert(!L->isolate->is_in_typed_call);
  value_store(L->top++, value);
}

// Makes room for `count` slots above top. Never collects or throws; false past the limit or out of
// memory.
bool vm_try_grow_stack(lua_State *L, size_t count);

// The same, but it collects if that may help.
typedef enum { STACK_HAS_ROOM, STACK_AT_LIMIT, STACK_OUT_OF_MEMORY } StackRoom;
StackRoom vm_make_room(lua_State *L, size_t count);

// A stack that shrinks keeps this many slots above top, so only larger requests are remembered.
enum { STACK_SLACK = 256 + LUA_MINSTACK };

// C code may pop the values that it was handed and later push as many again, without asking for
// room. So if they are many, their room counts as promised.
static inline void vm_promise_used_room(lua_State *L) {
  ptrdiff_t count = L->top - L->base + LUA_MINSTACK;
  if (UNLIKELY(count > STACK_SLACK))
    L->promised_slots = MAXIMUM(L->promised_slots, (uint32_t)count);
}

// Makes room, or throws.
void vm_grow_stack(lua_State *L, size_t count);
static inline void vm_reserve(lua_State *L, size_t count) {
  if (UNLIKELY(count > STACK_SLACK || L->stack_limit - L->top < (ptrdiff_t)count)) {
    vm_grow_stack(L, count);
  }
}

// ---- The C stack ----

// Only C code that calls Lua uses the C stack, and each level of that may take no more of it than
// in PUC Lua. The first few levels spend some stack to save time. Deeper ones save stack instead:
// the interpreter returns to the driver before it calls a C function, no catcher outlasts the
// `pcall` or resume that it was made for, and the C frames of a failed message handler are dropped
// before the next is called.
enum { SHALLOW_C_DEPTH = 8 };
static ALWAYS_INLINE bool vm_is_deep_in_c(const lua_State *L) {
  return L->c_depth > SHALLOW_C_DEPTH;
}

// Whether the running invocation of the driver has a catcher; see vm/errors.h.
static ALWAYS_INLINE bool vm_has_catcher(const lua_State *L) {
  return L->catcher_depth == L->c_depth;
}

// ---- Errors ----

// Throws the value on top of the stack.
NORETURN void vm_throw(lua_State *L);
NORETURN void vm_throw_out_of_memory(lua_State *L);

// Throws a message in lua_pushfstring()'s format, with the position if a Lua function is running.
NORETURN void vm_error(lua_State *L, const char *format, ...);

// ---- Safepoints ----

// Collects, runs finalizers and notices hooks, as the isolate's interrupt word asks.
void vm_handle_interrupts(lua_State *L);

// Whoever allocates calls this once the new object is on the stack.
static inline void vm_poll(lua_State *L) {
  if (UNLIKELY(LOAD_RELAXED(L->isolate->interrupts))) vm_handle_interrupts(L);
}

// ---- Allocation ----
// These try again after an emergency collection and then throw. They run no Lua code and do not
// move the stack.

// Collects for an allocation that has failed. The caller tries once more.
void vm_collect_in_emergency(lua_State *L);

String *vm_new_string(lua_State *L, const char *bytes, size_t length);
String *vm_slice_string(lua_State *L, String *string, size_t start, size_t end);
String *vm_new_long_string(lua_State *L, size_t length);
String *vm_number_to_string(lua_State *L, Value number);
String *vm_format(lua_State *L, const char *format, va_list arguments);
Table *vm_new_table(lua_State *L, uint32_t slot_count, uint32_t array_count);
void vm_raw_set(lua_State *L, Table *table, Value key, Value value);
void vm_raw_set_integer(lua_State *L, Table *table, int64_t key, Value value);

// Bytes that end in a zero and stay as they are while the string lives. This never throws. A view
// that has been appended to needs a copy, for which it may collect as the functions above do; if
// there is no memory even then, it passes the limit, and in the end stops the call (limits.h).
const char *vm_view_text(lua_State *L, StringView *view);
static ALWAYS_INLINE const char *vm_string_text(lua_State *L, String *string) {
  return string_is_view(string) ? vm_view_text(L, (StringView *)string) : string->bytes;
}

// ---- Blanks ----
// See heap/copies.h. These never collect, run Lua code or move the stack, and they throw only if
// malloc() fails.

void vm_fill_blank(lua_State *L, Table *blank);

// Does nothing unless the value is a blank.
static ALWAYS_INLINE void vm_fill(lua_State *L, Value value) {
  if (value_is_blank(value)) vm_fill_blank(L, value.as.table);
}

static ALWAYS_INLINE Table *vm_filled(lua_State *L, Table *table) {
  vm_fill(L, value_table(table));
  return table;
}

// ---- Questions; these never throw or allocate ----

// For a blank, this is the metatable that sends fast paths to their slow ones.
static inline Table *vm_metatable(const Isolate *isolate, Value value) {
  if (value.tag == TAG_TABLE) return value.as.table->metatable;
  if (value.tag == TAG_USERDATA) return value.as.userdata->metatable;
  return isolate->metatables[tag_public_type(value.tag)];
}

bool vm_raw_equal(Value a, Value b);

// False proves that `value` is no C data, and has no __eq that `==` would call.
static ALWAYS_INLINE bool vm_may_define_equality(const Value *value) {
  if (value->tag == TAG_TABLE) return metatable_may_have(value->as.table->metatable, EVENT_EQUAL);
  return value->tag == TAG_USERDATA &&
         (metatable_may_have(value->as.userdata->metatable, EVENT_EQUAL) ||
          value_is_foreign(*value));
}

// A number as it is, a string that spells one as that number, and anything else as nil.
Value vm_to_number(Value value);

// Negative, zero or positive, in the order of the current locale.
int vm_compare_strings(const String *a, const String *b);

// ---- Operators, with metamethods ----

// These only fill a blank. The first is for C data, which has no metatable; see
// foreign/metatypes.h.
Value foreign_metamethod(lua_State *L, Userdata *data, Event event);

// The caller is reading.
static ALWAYS_INLINE Value vm_read_metamethod(lua_State *L, Value value, Event event) {
  if (value.tag == TAG_TABLE && table_is_blank(value.as.table)) vm_fill_blank(L, value.as.table);
  if (UNLIKELY(value_is_foreign(value))) return foreign_metamethod(L, value.as.userdata, event);
  return metatable_get(vm_metatable(L->isolate, value), event);
}

static inline Value vm_metamethod(lua_State *L, Value value, Event event) {
  if (!vm_metatable(L->isolate, value) && !value_is_foreign(value)) return value_nil();
  READING(L->isolate);
  return vm_read_metamethod(L, value, event);
}

Value vm_index(lua_State *L, Value receiver, Value key);
void vm_set_index(lua_State *L, Value receiver, Value key, Value value);
Value vm_length(lua_State *L, Value value);
Value vm_arithmetic(lua_State *L, Arithmetic operation, Value a, Value b);
bool vm_equal(lua_State *L, Value a, Value b);
bool vm_less(lua_State *L, Value a, Value b);
bool vm_less_equal(lua_State *L, Value a, Value b);
void vm_set_metatable(lua_State *L, Value value, Table *metatable);

// Pushes and returns the text of a string, a number or a value with __tostring. For any other value
// it pushes nothing and returns NULL.
String *vm_push_text(lua_State *L, Value value);

// Calls `function` with the values above it, and leaves `result_count` results, or all for
// LUA_MULTRET, in their place.
void driver_call_unwatched(lua_State *L, Value *function, int result_count);
NOT_TAIL_CALLED void entries_call(lua_State *L, Value *function, int result_count);  // vm/entries.h
static ALWAYS_INLINE void vm_call(lua_State *L, Value *function, int result_count) {
  if (entries_are_watched()) return entries_call(L, function, result_count);
  driver_call_unwatched(L, function, result_count);
}

// ---- Built-ins that change the flow of control ----
// A built-in checks its arguments and returns what one of these returns; see vm/c_call.h.

// False if `pcall` and `xpcall` should use lua_pcallk() instead, whose catcher ends with them.
static ALWAYS_INLINE bool vm_can_begin_pcall(const lua_State *L) {
  return LIKELY(vm_has_catcher(L)) || !vm_is_deep_in_c(L);
}

int vm_begin_pcall(lua_State *L);   // function, arguments...
int vm_begin_xpcall(lua_State *L);  // handler, function, arguments...
int vm_begin_yield(lua_State *L);   // values...

// Resumes `coroutine` with the top `argument_count` values. `coroutine.resume` gets its results
// after true, or false and the error. A `wrapped` one gets them alone, and an error closes the
// coroutine and is thrown again with the caller's position.
int vm_begin_resume(lua_State *L, lua_State *coroutine, int argument_count, bool wrapped);
