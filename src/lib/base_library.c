// The basic functions, but for those that load chunks or control the collector.
#include "lib/base_collector.h"
#include "lib/base_load.h"
#include "lib/direct.h"
#include "lualib.h"
#include "vm/allocation.h"
#include "vm/foreign/numbers.h"
#include "vm/stack.h"

// ---- Types and conversions ----

int builtin_type(lua_State *L) {
  Value value = check_any(L, 1);
  if (UNLIKELY(value_is_foreign(value))) {
    record_indirect_call(L);
    return return_value(L, value_string(runtime.strings.results[TEXT_CDATA]));
  }
  return return_value(L, value_string(runtime.strings.type_names[tag_public_type(value.tag)]));
}

Value direct_tonumber(Value value) {
  return UNLIKELY(value_is_foreign(value)) ? foreign_to_number(value.as.userdata)
                                           : vm_to_number(value);
}

String *direct_tostring(Isolate *isolate, Value value) {
  if (metatable_may_have(vm_metatable(isolate, value), EVENT_TO_STRING)) return NULL;
  switch (value.tag) {
    case TAG_STRING: return value.as.string;
    case TAG_INTEGER:
    case TAG_FLOAT: return string_from_number(isolate, value);
    case TAG_NIL: return runtime.strings.type_names[LUA_TNIL];
    case TAG_FALSE: return runtime.strings.results[TEXT_FALSE];
    case TAG_TRUE: return runtime.strings.results[TEXT_TRUE];
    default: return NULL;
  }
}

// This is out of line so that its C frame is gone before __tostring is called, which may recurse.
static NOINLINE String *try_direct_tostring(lua_State *L) {
  Value value = check_any(L, 1);
  READING(L->isolate);
  String *text = direct_tostring(L->isolate, value);
  if (!text) record_indirect_call(L);
  return text;
}

int builtin_tostring(lua_State *L) {
  String *text = try_direct_tostring(L);
  if (text) return return_new(L, value_string(text));
  push_argument_text(L, 1);
  return 1;
}

enum { LARGEST_RADIX = 36 };

static unsigned digit_value(char byte) {
  if (byte >= '0' && byte <= '9') return (unsigned)(byte - '0');
  unsigned letter = (unsigned)((byte | ('a' - 'A')) - 'a');
  return letter < LARGEST_RADIX - 10 ? letter + 10 : LARGEST_RADIX;
}

static const char *skip_spaces(const char *at) {
  while (*at == ' ' || (*at >= '\t' && *at <= '\r')) at++;
  return at;
}

// Wraps around, as integer arithmetic does. Nil unless all of `text` is one numeral.
static Value integer_in_radix(const String *text, unsigned radix) {
  const char *sign = skip_spaces(text->bytes);
  const char *digits = sign + (*sign == '-' || *sign == '+'), *at = digits;
  uint64_t magnitude = 0;
  for (; digit_value(*at) < radix; at++) magnitude = magnitude * radix + digit_value(*at);
  if (at == digits || skip_spaces(at) != text->bytes + text->length) return value_nil();
  return value_integer((int64_t)(*sign == '-' ? 0 - magnitude : magnitude));
}

int builtin_tonumber(lua_State *L) {
  if (argument_is_absent_or_nil(L, 2)) return return_value(L, direct_tonumber(check_any(L, 1)));
  int64_t radix = check_integer(L, 2);
  if (!argument_is(L, 1, TAG_STRING)) argument_type_error(L, 1, "string");
  check_argument(L, radix >= 2 && radix <= LARGEST_RADIX, 2, "base out of range");
  return return_value(L, integer_in_radix(check_string(L, 1), (unsigned)radix));
}

int builtin_select(lua_State *L) {
  int64_t count = argument_count(L) - 1;
  if (argument_is(L, 1, TAG_STRING) && check_string(L, 1)->bytes[0] == '#') {
    return return_integer(L, count);
  }
  int64_t first = check_integer(L, 1);
  check_argument(L, first != 0 && first >= -count, 1, "index out of range");
  return (int)(first < 0 ? -first : MAXIMUM(count + 1 - first, 0));
}

// ---- Metatables and raw access ----

Value direct_getmetatable(Isolate *isolate, Value value) {
  Table *metatable = vm_metatable(isolate, value);
  if (!metatable) return value_nil();
  Value mask = metatable_get(metatable, EVENT_METATABLE);
  return mask.tag == TAG_NIL ? value_table(metatable) : mask;
}

int builtin_getmetatable(lua_State *L) {
  READING(L->isolate);
  Value value = check_any(L, 1);
  if (!vm_visible_metatable(L, value)) return return_nil(L);
  return return_value(L, direct_getmetatable(L->isolate, value));
}

int builtin_setmetatable(lua_State *L) {
  READING(L->isolate);
  Table *table = check_table(L, 1);
  Table *metatable = check_table_or_nil(L, 2);
  if (UNLIKELY(metatable_get(table->metatable, EVENT_METATABLE).tag != TAG_NIL)) {
    library_error(L, "cannot change a protected metatable");
  }
  if (UNLIKELY(!metatable || metatable_may_have(metatable, EVENT_GC))) record_indirect_call(L);
  vm_set_metatable(L, value_table(table), metatable);
  return return_value(L, value_table(table));
}

int builtin_rawequal(lua_State *L) {
  Value left = check_any(L, 1);
  return return_boolean(L, vm_raw_equal(left, check_any(L, 2)));
}

int builtin_rawlen(lua_State *L) {
  READING(L->isolate);
  Value value = argument(L, 1);
  if (value.tag == TAG_TABLE) return return_integer(L, table_length(vm_filled(L, value.as.table)));
  if (value.tag != TAG_STRING) argument_type_error(L, 1, "table or string");
  return return_integer(L, (int64_t)value.as.string->length);
}

int builtin_rawget(lua_State *L) {
  READING(L->isolate);
  const Table *table = check_table(L, 1);
  return return_value(L, table_get(table, check_any(L, 2)));
}

Table *direct_rawset(Isolate *isolate, Table *table, Value key, Value value) {
  return table_set(isolate, table, key, value) == STORE_DONE ? table : NULL;
}

int builtin_rawset(lua_State *L) {
  Table *table = check_table(L, 1);
  Value key = check_any(L, 2);
  vm_raw_set(L, table, key, check_any(L, 3));
  return return_value(L, value_table(table));
}

// ---- Iteration ----

ValueList direct_next(lua_State *L, Table *table, Value key) {
  TablePosition position;
  if (table_is_blank(table) || UNLIKELY(!table_position_after(table, key, &position)))
    return direct_failure();
  Value pair[2];
  if (!table_traverse(table, position, pair)) return direct_one_result(L, value_nil());
  return direct_two_results(L, value_load(&pair[0]), value_load(&pair[1]));
}

int builtin_next(lua_State *L) {
  READING(L->isolate);
  Table *table = check_table(L, 1);
  TablePosition position;
  if (UNLIKELY(!table_position_after(table, argument(L, 2), &position))) {
    vm_error(L, "invalid key to 'next'");
  }
  Value pair[2];
  if (!table_traverse(table, position, pair)) return return_nil(L);
  vm_push(L, value_load(&pair[0]));
  return 1 + return_value(L, value_load(&pair[1]));
}

static int return_iterator(lua_State *L, lua_CFunction step, Value state, Value control) {
  vm_push(L, value_c_function(step));
  vm_push(L, state);
  return 2 + return_value(L, control);
}

int builtin_pairs(lua_State *L) {
  Value subject = check_any(L, 1);
  Value method = vm_metamethod(L, subject, EVENT_PAIRS);
  if (LIKELY(method.tag == TAG_NIL)) {
    int count = return_iterator(L, builtin_next, subject, value_nil());
    return count < DIALECT_PAIRS_RESULT_COUNT ? count + return_nil(L) : count;
  }
  record_indirect_call(L);
  vm_push(L, method);
  vm_push(L, subject);
  return return_call(L, 1, DIALECT_PAIRS_RESULT_COUNT);
}

int builtin_ipairs_step(lua_State *L) {
  READING(L->isolate);
  int64_t index = integer_add(check_integer(L, 2), 1);
  Value subject = argument(L, 1);
  Value item = subject.tag == TAG_TABLE ? table_get_integer(subject.as.table, index) : value_nil();
  if (item.tag == TAG_NIL) item = vm_index(L, subject, value_integer(index));
  if (item.tag == TAG_NIL) return return_nil(L);
  vm_push(L, value_integer(index));
  return 1 + return_value(L, item);
}

int builtin_ipairs(lua_State *L) {
  return return_iterator(L, builtin_ipairs_step, check_any(L, 1), value_integer(0));
}

// ---- Errors ----

static NORETURN void throw_at_level(lua_State *L, Value error, int level) {
  bool has_position = error.tag == TAG_STRING && level > 0;
  if (has_position) luaL_where(L, level);
  vm_push(L, error);
  if (has_position) lua_concat(L, 2);
  vm_throw(L);
}

static int base_error(lua_State *L) {
  throw_at_level(L, argument(L, 1), (int)optional_integer(L, 2, 1));
}

int builtin_assert(lua_State *L) {
  if (LIKELY(tag_is_truthy(check_any(L, 1).tag))) return argument_count(L);
  if (argument_count(L) == 1) library_error(L, "assertion failed!");
  throw_at_level(L, argument(L, 2), 1);
}

// Finishes `pcall` or `xpcall`. The call's results or its error lie above the first `slots_below`
// slots of the frame, and the last of those has been kept free for the boolean.
static int return_outcome(lua_State *L, int status, lua_KContext slots_below) {
  value_store(&L->base[slots_below - 1], value_boolean(status <= LUA_YIELD));
  return argument_count(L) - (int)slots_below + 1;
}

// `handler` is the number of the argument that is the message handler and comes first, or 0.
static COLD int protect_in_c(lua_State *L, int handler) {
  stack_insert(L, L->base + handler, value_nil());
  int slots_below = handler + 1, count = argument_count(L) - slots_below - 1;
  int status = lua_pcallk(L, count, LUA_MULTRET, handler, slots_below, return_outcome);
  return return_outcome(L, status, slots_below);
}

int builtin_pcall(lua_State *L) {
  check_any(L, 1);
  return vm_can_begin_pcall(L) ? vm_begin_pcall(L) : protect_in_c(L, 0);
}

static int base_xpcall(lua_State *L) {
  check_function(L, 2);
  Value function = argument(L, 1);
  value_copy(&L->base[0], &L->base[1]);
  value_store(&L->base[1], function);
  return vm_can_begin_pcall(L) ? vm_begin_xpcall(L) : protect_in_c(L, 1);
}

// ---- Output ----

static int base_print(lua_State *L) {
  for (int number = 1, count = argument_count(L); number <= count; number++, L->top--) {
    const String *text = push_argument_text(L, number);
    if (number > 1) putc('\t', stdout);
    fwrite(string_bytes(text), 1, text->length, stdout);
  }
  putc('\n', stdout);
  fflush(stdout);
  return 0;
}

// A bad argument must not leave half a warning.
static int base_warn(lua_State *L) {
  int count = MAXIMUM(argument_count(L), 1);
  for (int number = 1; number <= count; number++) check_string(L, number);
  for (int number = 1; number <= count; number++) {
    lua_warning(L, check_string(L, number)->bytes, number < count);
  }
  return 0;
}

// ---- Opening ----

// The names of the other libraries are given slots here, so that opening them does not change the
// shape of the globals.
#define AS_RESERVED(name) {#name, NULL},
static const luaL_Reg entries[] = {{"assert", builtin_assert},
                                   {"collectgarbage", base_collectgarbage},
                                   {"dofile", base_dofile},
                                   {"error", base_error},
                                   {"getmetatable", builtin_getmetatable},
                                   {"ipairs", builtin_ipairs},
                                   {"load", base_load},
                                   {"loadfile", base_loadfile},
                                   {"next", builtin_next},
                                   {"pairs", builtin_pairs},
                                   {"pcall", builtin_pcall},
                                   {"print", base_print},
                                   {"rawequal", builtin_rawequal},
                                   {"rawget", builtin_rawget},
                                   {"rawlen", builtin_rawlen},
                                   {"rawset", builtin_rawset},
                                   {"select", builtin_select},
                                   {"setmetatable", builtin_setmetatable},
                                   {"tonumber", builtin_tonumber},
                                   {"tostring", builtin_tostring},
                                   {"type", builtin_type},
                                   {"warn", base_warn},
                                   {"xpcall", base_xpcall},
                                   {"require", NULL},
                                   {"_VERSION", NULL},
                                   {LUA_GNAME, NULL},
                                   NAMED_LIBRARIES(AS_RESERVED)};
#undef AS_RESERVED

int luaopen_base(lua_State *L) {
  lua_pushglobaltable(L);
  Table *globals = L->top[-1].as.table;
  library_fill(L, globals, LIBRARY_BASE, entries, COUNT_OF(entries));
  library_set(L, globals, LUA_GNAME, value_table(globals));
  library_set(L, globals, "_VERSION", library_name(L, LUA_VERSION));
  return 1;
}
