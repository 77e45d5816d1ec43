// What machine code calls in place of some standard functions; model/builtins.h has their rows.
// Each is defined beside its ordinary function, which often shares its work. They are helpers
// (model/helpers.h): they have no frame, and where they would have to throw, collect or run Lua
// they fail instead, with nothing changed.
#pragma once

#include "lib/library.h"
#include "vm/record.h"

// The value's metatable is not a stand-in (heap/stand_ins.h), and it is no blank.
Value direct_getmetatable(Isolate *isolate, Value value);

ValueList direct_next(lua_State *L, Table *table, Value key);
Table *direct_rawset(Isolate *isolate, Table *table, Value key, Value value);
Value direct_tonumber(Value value);
String *direct_tostring(Isolate *isolate, Value value);

String *direct_coroutine_status(lua_State *L, Value thread);

Value direct_math_fmod(Value dividend, Value divisor);
Value direct_math_tointeger(Value value);
Value direct_math_type(Value value);
double direct_random_float(Isolate *isolate);

// `least` is not above `greatest`.
int64_t direct_random_integer(Isolate *isolate, int64_t least, int64_t greatest);

ValueList direct_string_bytes(lua_State *L, String *string, int64_t first, int64_t last);
ValueList direct_string_find(lua_State *L, String *subject, String *source, Value position,
                             bool is_plain);
ValueList direct_string_match(lua_State *L, String *subject, String *source, Value position);
ValueList direct_string_gsub(lua_State *L, String *subject, String *source, Value replacer);

ValueList direct_table_unpack(lua_State *L, Table *table, Value first, Value last);
Table *direct_table_create(Isolate *isolate, int64_t item_count, Value field_count);
Table *direct_table_new(Isolate *isolate, int64_t item_count, int64_t field_count);

String *direct_bit_tohex(Isolate *isolate, Value number, Value given_width);

String *direct_buffer_get(Isolate *isolate, Value receiver, Value length);
Value direct_buffer_skip(Value receiver, int64_t length);
Value direct_buffer_reset(Isolate *isolate, Value receiver);
Value direct_buffer_set(Isolate *isolate, Value receiver, String *string);
String *direct_buffer_tostring(Isolate *isolate, Value receiver);
bool direct_buffer_make_room(Isolate *isolate, Object *buffer, size_t size_bytes);

// `arguments` start with the format.
bool direct_buffer_format(Isolate *isolate, Object *receiver, const Value *arguments, int count);

// Writes a string, or a number in at most NUMBER_TEXT_BYTES, and returns the end of its text.
void *direct_write_text(void *to, Value text);

// ---- For writing them ----

static inline ValueList direct_failure(void) { return (ValueList){-1}; }
static inline Value direct_no_value(void) { return (Value){.tag = TAG_UNRESOLVED}; }

// Reads an argument that may be nil, in which case `*integer` keeps its value. False if it is of
// any other type than an integer.
static ALWAYS_INLINE bool direct_optional_integer(Value value, int64_t *integer) {
  if (value.tag == TAG_INTEGER) *integer = value.as.integer;
  return value.tag == TAG_INTEGER || value.tag == TAG_NIL;
}

static ALWAYS_INLINE bool direct_results_fit(const lua_State *L, uint64_t count) {
  return LIKELY(count <= (uint64_t)(L->stack_limit - L->top));
}

static ALWAYS_INLINE ValueList direct_no_results(lua_State *L) {
  L->top->tag = TAG_NIL;
  return (ValueList){0};
}

// The slots of the function and of its first argument always have room for two results.
static ALWAYS_INLINE ValueList direct_one_result(lua_State *L, Value result) {
  value_store(L->top, result);
  return (ValueList){1};
}

static ALWAYS_INLINE ValueList direct_two_results(lua_State *L, Value first, Value second) {
  value_store(L->top, first);
  value_store(L->top + 1, second);
  return (ValueList){2};
}
