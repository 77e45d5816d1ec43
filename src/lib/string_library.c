// The string library's simple functions, and the metatable of strings.
#include "lib/string_library.h"

#include "lib/characters.h"
#include "lib/direct.h"
#include "lib/string_builder.h"
#include "lualib.h"

int builtin_string_len(lua_State *L) {
  return return_integer(L, (int64_t)check_string_or_view(L, 1)->length);
}

int builtin_string_sub(lua_State *L) {
  String *string = check_string_or_view(L, 1);
  size_t start = slice_start(check_integer(L, 2), string->length);
  size_t end = slice_end(optional_integer(L, 3, -1), string->length);
  if (start >= end) return return_value(L, value_string(runtime.strings.empty));
  return return_new(L, slice_value(L, string, start, end));
}

ValueList direct_string_bytes(lua_State *L, String *string, int64_t first, int64_t last) {
  size_t start = slice_start(first, string->length), end = slice_end(last, string->length);
  if (start >= end) return direct_no_results(L);
  if (!direct_results_fit(L, end - start)) return direct_failure();
  Value *result = L->top;
  const char *bytes = string_bytes(string);
  for (size_t i = start; i < end; i++) value_store(result++, value_integer((uint8_t)bytes[i]));
  return (ValueList){(int64_t)(end - start)};
}

int builtin_string_byte(lua_State *L) {
  const String *string = check_string_or_view(L, 1);
  int64_t first = optional_integer(L, 2, 1);
  size_t start = slice_start(first, string->length);
  size_t end = slice_end(optional_integer(L, 3, first), string->length);
  if (start >= end) return 0;
  if (end - start > INT32_MAX) library_error(L, "string slice too long");
  reserve_results(L, end - start, "string slice too long");
  for (size_t i = start; i < end; i++) vm_push(L, value_integer((uint8_t)string_bytes(string)[i]));
  return (int)(end - start);
}

static ALWAYS_INLINE uint8_t check_byte(lua_State *L, int number) {
  int64_t code = check_integer(L, number);
  check_argument(L, code >= 0 && code <= UINT8_MAX, number, "value out of range");
  return (uint8_t)code;
}

int builtin_string_char(lua_State *L) {
  int count = argument_count(L);
  if (count == 1)
    return return_value(L, value_string(runtime.strings.single_bytes[check_byte(L, 1)]));
  StringBuilder builder;
  builder_start(&builder, L);
  char *bytes = builder_claim(&builder, (size_t)count);
  for (int i = 0; i < count; i++) bytes[i] = (char)check_byte(L, i + 1);
  return builder_finish(&builder);
}

// Loops over `length` bytes in pieces, and checks the time limit between those, so that the inner
// loop has no test.
#define FOR_EACH_BYTE(L, index, length)                                                            \
  for (size_t index = 0, end; (end = MINIMUM(index + (1 << 16), length)) > index; limits_check(L)) \
    for (; index < end; index++)

static int translate(lua_State *L, const char table[static 256]) {
  const String *string = check_string_or_view(L, 1);
  const char *source = string_bytes(string);
  size_t length = string->length;
  StringBuilder builder;
  builder_start(&builder, L);
  char *bytes = builder_claim(&builder, length);
  FOR_EACH_BYTE(L, i, length) bytes[i] = table[(uint8_t)source[i]];
  return builder_finish(&builder);
}

static int string_lower(lua_State *L) {
  return translate(L, characters_of_current_locale(L)->lower);
}
static int string_upper(lua_State *L) {
  return translate(L, characters_of_current_locale(L)->upper);
}

static int string_reverse(lua_State *L) {
  const String *string = check_string(L, 1);
  size_t length = string->length;
  StringBuilder builder;
  builder_start(&builder, L);
  char *bytes = builder_claim(&builder, length);
  FOR_EACH_BYTE(L, i, length) bytes[length - 1 - i] = string->bytes[i];
  return builder_finish(&builder);
}

static int string_rep(lua_State *L) {
  const String *string = check_string(L, 1);
  int64_t count = check_integer(L, 2);
  const String *separator = optional_string(L, 3, runtime.strings.empty);
  size_t period = string->length + separator->length, length;
  if (count <= 0 || period == 0) return return_value(L, value_string(runtime.strings.empty));
  if (__builtin_mul_overflow(period, count, &length) || length > DIALECT_STRING_SIZE_LIMIT) {
    library_error(L, "resulting string too large");
  }
  length -= separator->length;

  StringBuilder builder;
  builder_start(&builder, L);
  char *bytes = builder_claim(&builder, length);
  char *end = copy_bytes(bytes, string->bytes, string->length);
  if (count > 1) end = copy_bytes(end, separator->bytes, separator->length);
  // The rest is copied from what has been written, in whole repetitions. Each copy is twice as long
  // as the last, until more would not fit the processor's caches.
  enum { LARGEST_COPY_BYTES = 1 << 16 };
  for (size_t piece_bytes = period; end < bytes + length; limits_check(L)) {
    end = copy_bytes(end, bytes, MINIMUM(piece_bytes, (size_t)(bytes + length - end)));
    if (piece_bytes < LARGEST_COPY_BYTES) piece_bytes *= 2;
  }
  return builder_finish(&builder);
}

static int append_dumped(lua_State *L, const void *bytes, size_t size_bytes, void *builder) {
  (void)L;
  builder_append(builder, bytes, size_bytes);
  return 0;
}

static int string_dump(lua_State *L) {
  if (DIALECT_DUMP_EXPECTS_LUA_FUNCTION) {
    check_argument(L, argument_is(L, 1, TAG_CLOSURE), 1, "Lua function expected");
  }
  Value function = check_function(L, 1);
  bool strips = tag_is_truthy(argument(L, 2).tag);
  StringBuilder builder;
  builder_start(&builder, L);
  vm_push(L, function);
  int outcome = lua_dump(L, append_dumped, &builder, strips);
  if (outcome == LUA_ERRMEM) vm_throw_out_of_memory(L);
  if (outcome != 0) library_error(L, "unable to dump given function");
  return builder_finish(&builder);
}

// ---- Arithmetic on strings ----

// An operand that is no numeral leaves the operation to the second operand's own metamethod.
static int defer_arithmetic(lua_State *L, Event event) {
  keep_arguments(L, 2);
  Value a = argument(L, 1), b = argument(L, 2);
  Value method = b.tag == TAG_STRING ? value_nil() : vm_metamethod(L, b, event);
  if (method.tag == TAG_NIL) {
    library_error(L, "attempt to %s a '%s' with a '%s'",
                  runtime.strings.events[event]->bytes + strlen("__"), luaL_typename(L, 1),
                  luaL_typename(L, 2));
  }
  vm_push(L, method);
  vm_push(L, a);
  vm_push(L, b);
  vm_call(L, L->top - 3, 1);
  return 1;
}

static int arithmetic(lua_State *L, Event event) {
  Value a = vm_to_number(argument(L, 1));
  Value b = argument_count(L) == 1 ? a : vm_to_number(argument(L, 2));
  if (a.tag == TAG_NIL || b.tag == TAG_NIL) return defer_arithmetic(L, event);
  return return_value(L,
                      vm_arithmetic(L, event_arithmetic(event), event == EVENT_NEGATE ? b : a, b));
}

// clang-format off
#define ARITHMETIC_METHODS(X) \
  X(add, ADD) X(sub, SUBTRACT) X(mul, MULTIPLY) X(mod, MODULO) X(pow, POWER) X(div, DIVIDE) \
  X(idiv, FLOOR_DIVIDE) X(unm, NEGATE)

#define AS_FUNCTION(name, event) \
  static int arithmetic_##name(lua_State *L) { return arithmetic(L, EVENT_##event); }
ARITHMETIC_METHODS(AS_FUNCTION)
#undef AS_FUNCTION

#define AS_ENTRY(name, event) {"__" #name, arithmetic_##name},
static const luaL_Reg metamethods[] = {{"__index", NULL}, ARITHMETIC_METHODS(AS_ENTRY)};
#undef AS_ENTRY
// clang-format on

// ---- Opening ----

static const luaL_Reg functions[] = {
    {"byte", builtin_string_byte},
    {"char", builtin_string_char},
    {"dump", string_dump},
    {"find", builtin_string_find},
    {"format", string_library_format},
    {"gmatch", string_library_gmatch},
    {"gsub", builtin_string_gsub},
    {"len", builtin_string_len},
    {"lower", string_lower},
    {"match", builtin_string_match},
    {"pack", string_library_pack},
    {"packsize", string_library_packsize},
    {"rep", string_rep},
    {"reverse", string_reverse},
    {"sub", builtin_string_sub},
    {"unpack", string_library_unpack},
    {"upper", string_upper},
};

int luaopen_string(lua_State *L) {
  Table *library = LIBRARY_OPEN(L, LIBRARY_STRING, functions);
  Table *metatable = LIBRARY_OPEN(L, LIBRARY_STRING_METATABLE, metamethods);
  library_set(L, metatable, "__index", value_table(library));
  vm_set_metatable(L, value_string(runtime.strings.empty), metatable);
  L->top--;
  return 1;
}
