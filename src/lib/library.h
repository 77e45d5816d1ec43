// What every standard library is written with. Library functions read their arguments and leave
// their results as the VM's own values, and use the auxiliary library only to word an error.
//
// Arguments are numbered from 1, as in messages. A function starts with LUA_MINSTACK free slots.
#pragma once

#include "heap/strings.h"
#include "lauxlib.h"
#include "model/arithmetic.h"
#include "vm/limits.h"
#include "vm/vm.h"

#define AS_DECLARATION(id, function, result, parameters, effects, name, ...) \
  int builtin_##name(lua_State *L);
BUILTINS(AS_DECLARATION)
#undef AS_DECLARATION

// ---- Arguments ----

static ALWAYS_INLINE int argument_count(const lua_State *L) { return (int)(L->top - L->base); }

// Nil if it is absent.
static ALWAYS_INLINE Value argument(const lua_State *L, int number) {
  const Value *slot = L->base + number - 1;
  return slot < L->top ? value_load(slot) : value_nil();
}

static ALWAYS_INLINE bool argument_is(const lua_State *L, int number, Tag tag) {
  const Value *slot = L->base + number - 1;
  return slot < L->top && slot->tag == tag;
}

static ALWAYS_INLINE bool argument_is_absent_or_nil(const lua_State *L, int number) {
  return argument(L, number).tag == TAG_NIL;
}

// Drops the arguments after the first `count`, or adds nils up to there.
static inline void keep_arguments(lua_State *L, int count) {
  while (L->top < L->base + count) vm_push(L, value_nil());
  L->top = L->base + count;
}

// Pushes what `tostring` gives for an argument. luaL_tolstring() is only the last resort, because
// it exposes the string to C (heap/exposed_strings.h), which keeps it alive for longer.
static inline String *push_argument_text(lua_State *L, int number) {
  if (!vm_push_text(L, argument(L, number))) luaL_tolstring(L, number, NULL);
  return L->top[-1].as.string;
}

NORETURN COLD void argument_error(lua_State *L, int number, const char *reason);
NORETURN COLD void argument_type_error(lua_State *L, int number, const char *expected);

// Throws a message in lua_pushfstring()'s format, with the position of the caller.
NORETURN COLD void library_error(lua_State *L, const char *format, ...);

// What the checks below do with a value of another type: convert it, or throw. A number that
// becomes a string is replaced in its slot, which keeps the string alive. None moves the stack.
COLD int64_t coerce_to_integer(lua_State *L, int number);
COLD double coerce_to_float(lua_State *L, int number);
COLD String *coerce_to_string(lua_State *L, int number);

static ALWAYS_INLINE void check_argument(lua_State *L, bool holds, int number, const char *reason) {
  if (UNLIKELY(!holds)) argument_error(L, number, reason);
}

static ALWAYS_INLINE Value check_any(lua_State *L, int number) {
  check_argument(L, L->base + number <= L->top, number, "value expected");
  return value_load(&L->base[number - 1]);
}

static ALWAYS_INLINE int64_t check_integer(lua_State *L, int number) {
  if (LIKELY(argument_is(L, number, TAG_INTEGER))) return L->base[number - 1].as.integer;
  return coerce_to_integer(L, number);
}

static ALWAYS_INLINE double check_float(lua_State *L, int number) {
  Value value = argument(L, number);
  return LIKELY(tag_is_number(value.tag)) ? number_to_float(value) : coerce_to_float(L, number);
}

// The result may be a view, to be read with string_bytes() or terminated_bytes().
static ALWAYS_INLINE String *check_string_or_view(lua_State *L, int number) {
  if (LIKELY(argument_is(L, number, TAG_STRING))) return L->base[number - 1].as.string;
  return coerce_to_string(L, number);
}

// The result is flat: a view is replaced in its slot by a copy. So this is only for an argument
// that the function reads in full.
static ALWAYS_INLINE String *check_string(lua_State *L, int number) {
  bool is_flat =
      argument_is(L, number, TAG_STRING) && !string_is_view(L->base[number - 1].as.string);
  return LIKELY(is_flat) ? L->base[number - 1].as.string : coerce_to_string(L, number);
}

// The bytes of a reachable string, with a zero after them until Lua code next runs. It may throw
// out of memory.
const char *terminate_view(lua_State *L, StringView *view);
static ALWAYS_INLINE const char *terminated_bytes(lua_State *L, String *string) {
  return string_is_view(string) ? terminate_view(L, (StringView *)string) : string->bytes;
}

// These two never give a blank.
static ALWAYS_INLINE Table *check_table(lua_State *L, int number) {
  if (UNLIKELY(!argument_is(L, number, TAG_TABLE))) argument_type_error(L, number, "table");
  return vm_filled(L, L->base[number - 1].as.table);
}

// Returns NULL for nil. An absent argument is an error.
static ALWAYS_INLINE Table *check_table_or_nil(lua_State *L, int number) {
  if (LIKELY(argument_is(L, number, TAG_TABLE))) return vm_filled(L, L->base[number - 1].as.table);
  if (!argument_is(L, number, TAG_NIL)) argument_type_error(L, number, "nil or table");
  return NULL;
}

static ALWAYS_INLINE Value check_function(lua_State *L, int number) {
  Value value = argument(L, number);
  if (UNLIKELY(!tag_is_function(value.tag))) argument_type_error(L, number, "function");
  return value;
}

static ALWAYS_INLINE int64_t optional_integer(lua_State *L, int number, int64_t otherwise) {
  if (argument_is(L, number, TAG_INTEGER)) return L->base[number - 1].as.integer;
  return argument_is_absent_or_nil(L, number) ? otherwise : coerce_to_integer(L, number);
}

static ALWAYS_INLINE String *optional_string(lua_State *L, int number, String *otherwise) {
  return argument_is_absent_or_nil(L, number) ? otherwise : check_string(L, number);
}

static inline const char *optional_text(lua_State *L, int number, const char *otherwise) {
  return argument_is_absent_or_nil(L, number) ? otherwise : check_string(L, number)->bytes;
}

// The upvalues of the running function, which is a C closure.
static ALWAYS_INLINE Value *running_upvalues(const lua_State *L) {
  return L->base[-1].as.c_closure->upvalues;
}

// ---- Results ----
// Each return_ pushes one result and returns 1.

static ALWAYS_INLINE int return_value(lua_State *L, Value value) {
  vm_push(L, value);
  return 1;
}

static ALWAYS_INLINE int return_nil(lua_State *L) { return return_value(L, value_nil()); }
static ALWAYS_INLINE int return_boolean(lua_State *L, bool truth) {
  return return_value(L, value_boolean(truth));
}
static ALWAYS_INLINE int return_integer(lua_State *L, int64_t integer) {
  return return_value(L, value_integer(integer));
}
static ALWAYS_INLINE int return_float(lua_State *L, double number) {
  return return_value(L, value_float(number));
}

// For a result that was just allocated.
static ALWAYS_INLINE int return_new(lua_State *L, Value value) {
  vm_push(L, value);
  vm_poll(L);
  return 1;
}

// vm_new_string(), without a call for the strings that always exist.
static ALWAYS_INLINE Value string_value(lua_State *L, const char *bytes, size_t length) {
  if (length > 1) return value_string(vm_new_string(L, bytes, length));
  return value_string(length ? runtime.strings.single_bytes[(uint8_t)bytes[0]]
                             : runtime.strings.empty);
}

// The bytes of a reachable string from offset `start` up to `end`.
static ALWAYS_INLINE Value slice_value(lua_State *L, String *string, size_t start, size_t end) {
  if (end - start != 1) return value_string(vm_slice_string(L, string, start, end));
  return value_string(runtime.strings.single_bytes[(uint8_t)string_bytes(string)[start]]);
}

static ALWAYS_INLINE int return_bytes(lua_State *L, const char *bytes, size_t length) {
  return return_new(L, string_value(L, bytes, length));
}

static inline int return_text(lua_State *L, const char *text) {
  return return_bytes(L, text, strlen(text));
}

// Returns nil and the message that is on top of the stack.
int return_failure(lua_State *L);

// Calls the function under the top `count` values and returns its results. A yield may pass.
int return_call(lua_State *L, int count, int result_count);

// Makes room for `count` more results. False if no stack may be so large.
static inline bool results_fit(lua_State *L, size_t count) {
  if (LIKELY(L->stack_limit - L->top >= (ptrdiff_t)count)) return true;
  StackRoom room = vm_make_room(L, count);
  if (room == STACK_OUT_OF_MEMORY) vm_throw_out_of_memory(L);
  return room == STACK_HAS_ROOM;
}

// The same, but throws "stack overflow (`what`)".
static inline void reserve_results(lua_State *L, size_t count, const char *what) {
  if (!results_fit(L, count)) library_error(L, "stack overflow (%s)", what);
}

// For a loop whose steps are too small to each call limits_check().
static ALWAYS_INLINE void limits_check_at_step(lua_State *L, size_t step) {
  if (UNLIKELY(step % (1 << 16) == 0)) limits_check(L);
}

// ---- Standard names ----

// One of the few fixed, short texts that the libraries use. It is an atom unless those have run
// out.
Value library_name(lua_State *L, const char *name);

// A raw load from the registry.
Value registry_get(lua_State *L, const char *name);

// The table that the registry has under `name`. If there is none, it gets an empty one.
Table *registry_table(lua_State *L, const char *name);

// ---- Opening ----

// The libraries that a global is named for, in the order in which they are opened.
#define NAMED_LIBRARIES(X) \
  X(package) X(coroutine) X(table) X(io) X(os) X(string) X(math) X(utf8) X(debug)

// Every table that is built from a static list.
// The libraries' names in the registry, besides those of lauxlib.h. The first is a set of the
// dynamic linker's handles, which is its own metatable and holds one reference to each.
#define REGISTRY_NATIVE_HANDLES "_CLIBS"
#define REGISTRY_INPUT "_IO_input"
#define REGISTRY_OUTPUT "_IO_output"

typedef enum {
  LIBRARY_BASE,
  LIBRARY_PACKAGE,
  LIBRARY_COROUTINE,
  LIBRARY_TABLE,
  LIBRARY_IO,
  LIBRARY_FILE_METHODS,
  LIBRARY_FILE_METATABLE,
  LIBRARY_OS,
  LIBRARY_STRING,
  LIBRARY_STRING_METATABLE,
  LIBRARY_MATH,
  LIBRARY_UTF8,
  LIBRARY_DEBUG,
  LIBRARY_APOLUNE,
  LIBRARY_APOLUNE_SANDBOXED,
  LIBRARY_BIT,
  LIBRARY_BUFFER,
  LIBRARY_FFI,
  LIBRARY_LOADED,
  LIBRARY_REGISTRY,
  LIBRARY_NATIVE_HANDLES,
  LIBRARY_COUNT
} LibraryId;

// Gives a reachable table room for `count` names. The standard tables are made empty and get their
// slots this way. If each were made in one piece with its slots, each would be of a different size
// class, and so take a page of its own.
void library_reserve(lua_State *L, Table *table, size_t count);

// Stores a light C function under each name. An entry whose function is NULL only reserves its
// slot, for library_set(). The first isolate leaves the table's shape in the runtime; later ones
// take that shape and copy the functions, with no hashing.
void library_fill(lua_State *L, Table *table, LibraryId id, const luaL_Reg *entries, size_t count);

// The same for a new table, which it pushes and returns.
Table *library_open(lua_State *L, LibraryId id, const luaL_Reg *entries, size_t count);

// `entries` is an array with no terminator.
#define LIBRARY_OPEN(L, id, entries) library_open(L, id, entries, COUNT_OF(entries))

// A raw store under a standard name. `table` is reachable; `value` need not be.
void library_set(lua_State *L, Table *table, const char *name, Value value);
