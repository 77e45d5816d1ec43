// The C API: looking at values, converting them, and applying operators.
#include "api/index.h"
#include "base/number_text.h"
#include "heap/strings.h"
#include "model/arithmetic.h"
#include "vm/c_call.h"
#include "vm/operators.h"

int lua_type(lua_State *L, int index) {
  const Value *slot = api_slot(L, index);
  return slot ? tag_public_type(slot->tag) : LUA_TNONE;
}

const char *lua_typename(lua_State *L, int type) {
  (void)L;
  return type == LUA_TNONE ? "no value" : runtime.strings.type_names[type]->bytes;
}

int lua_isinteger(lua_State *L, int index) { return api_value(L, index).tag == TAG_INTEGER; }

int lua_isnumber(lua_State *L, int index) {
  return vm_to_number(api_value(L, index)).tag != TAG_NIL;
}

int lua_isstring(lua_State *L, int index) {
  Tag tag = api_value(L, index).tag;
  return tag == TAG_STRING || tag_is_number(tag);
}

int lua_iscfunction(lua_State *L, int index) {
  Tag tag = api_value(L, index).tag;
  return tag == TAG_C_FUNCTION || tag == TAG_C_CLOSURE;
}

int lua_isuserdata(lua_State *L, int index) {
  Tag tag = api_value(L, index).tag;
  return tag == TAG_USERDATA || tag == TAG_LIGHT_USERDATA;
}

// ---- Conversions ----

int lua_toboolean(lua_State *L, int index) { return tag_is_truthy(api_value(L, index).tag); }

lua_Number lua_tonumberx(lua_State *L, int index, int *is_number) {
  Value value = api_value(L, index);
  if (UNLIKELY(value.tag == TAG_STRING)) value = vm_to_number(value);
  if (is_number) *is_number = tag_is_number(value.tag);
  return tag_is_number(value.tag) ? number_to_float(value) : 0;
}

static NOINLINE lua_Integer convert_to_integer(Value value, int *is_integer) {
  int64_t integer = 0;
  Value number = vm_to_number(value);
  bool converts = number.tag != TAG_NIL && number_to_integer(number, &integer);
  if (is_integer) *is_integer = converts;
  return integer;
}

lua_Integer lua_tointegerx(lua_State *L, int index, int *is_integer) {
  Value value = api_value(L, index);
  if (UNLIKELY(value.tag != TAG_INTEGER)) return convert_to_integer(value, is_integer);
  if (is_integer) *is_integer = true;
  return value.as.integer;
}

static NOINLINE const char *convert_to_string(lua_State *L, int index, size_t *length) {
  Value value = api_value(L, index);
  if (!tag_is_number(value.tag)) {
    if (length) *length = 0;
    return NULL;
  }
  String *string = vm_number_to_string(L, value);
  api_store(L, index, value_string(string));
  vm_poll(L);
  if (length) *length = string->length;
  return api_text(L, string);
}

const char *lua_tolstring(lua_State *L, int index, size_t *length) {
  Value value = api_value(L, index);
  if (UNLIKELY(value.tag != TAG_STRING)) return convert_to_string(L, index, length);
  if (length) *length = value.as.string->length;
  return api_text(L, value.as.string);
}

size_t lua_stringtonumber(lua_State *L, const char *text) {
  size_t length = strlen(text);
  Numeral numeral = numeral_parse(text, length);
  if (numeral.kind == NUMERAL_INVALID) return 0;
  vm_push(L, numeral.kind == NUMERAL_INTEGER ? value_integer(numeral.integer)
                                             : value_float(numeral.number));
  return length + 1;
}

#if DIALECT_HAS_NUMBER_TO_C_STRING
unsigned int lua_numbertocstring(lua_State *L, int index, char *text) {
  static_assert(NUMBER_TEXT_BYTES <= LUA_N2SBUFFSZ, "the caller has room for any number");
  Value value = api_value(L, index);
  if (!tag_is_number(value.tag)) return 0;
  return 1 + (unsigned int)(value.tag == TAG_INTEGER ? integer_to_text(value.as.integer, text)
                                                     : float_to_text(value.as.number, text));
}
#endif

lua_CFunction lua_tocfunction(lua_State *L, int index) {
  return lua_iscfunction(L, index) ? c_function_of(api_slot(L, index)) : NULL;
}

void *lua_touserdata(lua_State *L, int index) {
  Value value = api_value(L, index);
  if (LIKELY(value.tag == TAG_USERDATA)) return userdata_bytes(value.as.userdata);
  return value.tag == TAG_LIGHT_USERDATA ? value.as.pointer : NULL;
}

lua_State *lua_tothread(lua_State *L, int index) {
  Value value = api_value(L, index);
  return value.tag == TAG_THREAD ? &value.as.thread->state : NULL;
}

const void *lua_topointer(lua_State *L, int index) {
  Value value = api_value(L, index);
  switch (value.tag) {
    case TAG_STRING:
      return string_is_short(value.as.string) ? string_identity(L->isolate, value.as.string)
                                              : value.as.string;
    case TAG_USERDATA:
      return value.as.userdata->foreign_form == FOREIGN_REFERENCE
                 ? foreign_address(value.as.userdata)
                 : userdata_bytes(value.as.userdata);
    case TAG_THREAD: return &value.as.thread->state;
    default: return tag_is_pointer(value.tag) ? value.as.pointer : NULL;
  }
}

static NOINLINE lua_Unsigned raw_length_of_table(lua_State *L, Table *table) {
  READING(L->isolate);
  return (lua_Unsigned)table_length(vm_filled(L, table));
}

lua_Unsigned lua_rawlen(lua_State *L, int index) {
  Value value = api_value(L, index);
  switch (value.tag) {
    case TAG_STRING: return value.as.string->length;
    case TAG_TABLE: return raw_length_of_table(L, value.as.table);
    case TAG_USERDATA: return value.as.userdata->size_bytes;
    default: return 0;
  }
}

// ---- Operators ----

int lua_rawequal(lua_State *L, int first, int second) {
  const Value *a = api_slot(L, first);
  const Value *b = api_slot(L, second);
  return a && b && vm_raw_equal(value_load(a), value_load(b));
}

int lua_compare(lua_State *L, int first, int second, int comparison) {
  const Value *a = api_slot(L, first);
  const Value *b = api_slot(L, second);
  if (!a || !b) return false;
  if (comparison == LUA_OPEQ) return vm_equal(L, value_load(a), value_load(b));
  return (comparison == LUA_OPLT ? vm_less : vm_less_equal)(L, value_load(a), value_load(b));
}

void lua_arith(lua_State *L, int operation) {
  int count = arithmetic_has(operation, ARITHMETIC_IS_UNARY) ? 1 : 2;
  Value result = vm_arithmetic(L, operation, value_load(L->top - count), value_load(L->top - 1));
  L->top -= count;
  api_push(L, result);
}

void lua_concat(lua_State *L, int count) {
  if (count == 0) {
    vm_push(L, value_string(runtime.strings.empty));
  } else {
    vm_concat(L, count);
  }
  heap_touch_thread(L);
  vm_poll(L);
}

void lua_len(lua_State *L, int index) { api_push(L, vm_length(L, api_value(L, index))); }
