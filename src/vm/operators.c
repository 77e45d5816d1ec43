// The operators in three layers: what needs no metamethod, then everything up to the call of one
// (operators.h), then the forms for C code, which make that call (vm.h).
#include "vm/operators.h"

#include "base/number_text.h"
#include "heap/types.h"
#include "model/arithmetic.h"
#include "model/buffer.h"
#include "platform/locales.h"
#include "vm/allocation.h"
#include "vm/foreign/operators.h"
#include "vm/stack.h"
#include "vm/type_errors.h"

// An __index or __newindex chain longer than this is taken for a loop.
enum { CHAIN_LIMIT = 2000 };

// ---- Without metamethods ----

bool vm_raw_equal(Value a, Value b) {
  if (a.tag != b.tag) {
    return tag_is_number(a.tag) && tag_is_number(b.tag) && number_compare(a, b) == ORDER_EQUAL;
  }
  if (a.tag == TAG_STRING) return string_equal(a.as.string, b.as.string);
  if (a.tag == TAG_FLOAT) return a.as.number == b.as.number;
  return !tag_has_payload(a.tag) || a.as.bits == b.as.bits;
}

Value vm_to_number(Value value) {
  if (tag_is_number(value.tag)) return value;
  if (value.tag != TAG_STRING) return value_nil();
  const char *text = string_borrow_text(value.as.string);
  if (UNLIKELY(!text)) return value_nil();
  Numeral numeral = numeral_parse(text, value.as.string->length);
  string_return_text(value.as.string, text);
  if (numeral.kind == NUMERAL_INTEGER) return value_integer(numeral.integer);
  return numeral.kind == NUMERAL_FLOAT ? value_float(numeral.number) : value_nil();
}

// strcoll() stops at a zero byte, so the texts are compared one zero-terminated run at a time.
static int collate(const char *a, size_t a_length, const char *b, size_t b_length) {
  for (size_t in_a = 0, in_b = 0;;) {
    int order = strcoll(a + in_a, b + in_b);
    if (order != 0) return order;
    in_a += strlen(a + in_a) + 1;
    in_b += strlen(b + in_b) + 1;
    if (in_a > a_length || in_b > b_length) return (in_b > b_length) - (in_a > a_length);
  }
}

// This cannot fail, so if the C library has no memory to terminate a view, the bytes decide.
static NOINLINE int compare_in_locale(const String *a, const String *b) {
  const char *a_text = string_borrow_text(a), *b_text = string_borrow_text(b);
  int order = a_text && b_text ? collate(a_text, a->length, b_text, b->length) : string_order(a, b);
  string_return_text(a, a_text);
  string_return_text(b, b_text);
  return order;
}

int vm_compare_strings(const String *a, const String *b) {
  return locale_collates_by_bytes() ? string_order(a, b) : compare_in_locale(a, b);
}

// ---- Up to the metamethod ----

static Value metamethod_of_either(lua_State *L, Value a, Value b, Event event) {
  Value method = vm_read_metamethod(L, a, event);
  return method.tag != TAG_NIL ? method : vm_read_metamethod(L, b, event);
}

static ALWAYS_INLINE bool either_is_foreign(Value a, Value b) {
  return UNLIKELY(value_is_foreign(a) || value_is_foreign(b));
}

static ALWAYS_INLINE void push_call(lua_State *L, Value method, Value a, Value b) {
  Value *function = L->top;
  L->top += 3;
  value_store(&function[0], method);
  value_store(&function[1], a);
  value_store(&function[2], b);
}

static ALWAYS_INLINE bool finish(Value *to, Value result) {
  value_store(to, result);
  return true;
}

// C data has no absent members, so it is an error if the tables of its metatype lack the key.
static ALWAYS_INLINE bool finish_lookup(lua_State *L, Userdata *data, Value key, Value found,
                                        Value *to) {
  if (UNLIKELY(data != NULL) && found.tag == TAG_NIL) foreign_refuse_key(L, data, key);
  return finish(to, found);
}

bool operator_index(lua_State *L, const Value *receiver, Value key, Value *to) {
  Value holder = value_load(receiver);
  Userdata *data = NULL;  // the last C data in the chain
  for (int links = 0; links < CHAIN_LIMIT; links++) {
    Value method = vm_read_metamethod(L, holder, EVENT_INDEX);
    if (holder.tag == TAG_TABLE) {
      Value own = table_get(holder.as.table, key);
      if (own.tag != TAG_NIL || method.tag == TAG_NIL) return finish_lookup(L, data, key, own, to);
    } else if (UNLIKELY(value_is_foreign(holder))) {
      data = holder.as.userdata;
      if (foreign_index(L, data, key, to)) return true;
      if (method.tag == TAG_NIL) foreign_refuse_key(L, data, key);
    } else if (method.tag == TAG_NIL) {
      type_error(L, links == 0 ? receiver : &holder, "index");
    }
    if (tag_is_function(method.tag)) {
      push_call(L, method, holder, key);
      return false;
    }
    if (links == 0 && method.tag == TAG_TABLE && !data) {
      Value inherited = type_lookup(L->isolate, vm_metatable(L->isolate, holder), key);
      if (inherited.tag != TAG_UNRESOLVED) return finish(to, inherited);
    }
    holder = method;
  }
  vm_error(L, "'__index' chain too long; possible loop");
}

static void store(lua_State *L, Table *table, Value key, Value value, bool is_name) {
  STORE_OR_THROW(L,
                 is_name ? table_set_field(L->isolate, table, key.as.string, value)
                         : table_set(L->isolate, table, key, value),
                 table, key, value);
}

bool operator_set_index(lua_State *L, const Value *receiver, Value key, Value value, bool is_name) {
  Value holder = value_load(receiver);
  for (int links = 0; links < CHAIN_LIMIT; links++) {
    Value method = vm_read_metamethod(L, holder, EVENT_NEW_INDEX);
    if (holder.tag == TAG_TABLE) {
      if (method.tag == TAG_NIL || table_get(holder.as.table, key).tag != TAG_NIL) {
        store(L, holder.as.table, key, value, is_name);
        return true;
      }
    } else if (UNLIKELY(value_is_foreign(holder))) {
      if (foreign_set_index(L, holder.as.userdata, key, value)) return true;
      if (method.tag == TAG_NIL) foreign_refuse_key(L, holder.as.userdata, key);
    } else if (method.tag == TAG_NIL) {
      type_error(L, links == 0 ? receiver : &holder, "index");
    }
    if (tag_is_function(method.tag)) {
      push_call(L, method, holder, key);
      vm_push(L, value);
      return false;
    }
    holder = method;
  }
  vm_error(L, "'__newindex' chain too long; possible loop");
}

bool operator_length(lua_State *L, const Value *operand, Value *to) {
  if (operand->tag == TAG_STRING) {
    return finish(to, value_integer((int64_t)operand->as.string->length));
  }
  if (value_is_buffer(*operand)) {
    return finish(to, value_integer((int64_t)buffer_length(buffer_of(operand->as.userdata))));
  }
  Value method = vm_read_metamethod(L, *operand, EVENT_LENGTH);
  if (method.tag != TAG_NIL) {
    push_call(L, method, *operand, *operand);
    return false;
  }
  if (operand->tag != TAG_TABLE) type_error(L, operand, "get length of");
  return finish(to, value_integer(table_length(operand->as.table)));
}

bool operator_arithmetic(lua_State *L, Arithmetic operation, const Value *a, const Value *b,
                         Value *to) {
  if (tag_is_number(a->tag) && tag_is_number(b->tag)) {
    Value result = number_operate(operation, *a, *b);
    if (result.tag != TAG_NIL) return finish(to, result);
    if (arithmetic_has(operation, ARITHMETIC_REJECTS_ZERO))
      type_error_arithmetic(L, operation, a, b);
  }
  if (either_is_foreign(*a, *b) && foreign_arithmetic(L, operation, *a, *b, to)) return true;
  Value method = metamethod_of_either(L, *a, *b, arithmetic_event(operation));
  if (method.tag == TAG_NIL) type_error_arithmetic(L, operation, a, b);
  push_call(L, method, *a, *b);
  return false;
}

// Unlike any other value, C data is asked about an operand of any type.
static ComparisonResult equal_with_foreign(lua_State *L, Value a, Value b) {
  bool outcome;
  if (foreign_equal(L, a, b, &outcome)) return comparison_result(outcome);
  Value method = metamethod_of_either(L, value_is_foreign(a) ? a : b, value_is_foreign(b) ? b : a,
                                      EVENT_EQUAL);
  if (method.tag == TAG_NIL) return comparison_result(foreign_is_same_place(a, b));
  push_call(L, method, a, b);
  return COMPARISON_BY_CALL;
}

ComparisonResult operator_equal(lua_State *L, Value a, Value b) {
  if (vm_raw_equal(a, b)) return COMPARISON_TRUE;
  if (either_is_foreign(a, b)) return equal_with_foreign(L, a, b);
  if (a.tag != b.tag || (a.tag != TAG_TABLE && a.tag != TAG_USERDATA)) return COMPARISON_FALSE;
  Value method = metamethod_of_either(L, a, b, EVENT_EQUAL);
  if (method.tag == TAG_NIL) return COMPARISON_FALSE;
  push_call(L, method, a, b);
  return COMPARISON_BY_CALL;
}

ComparisonResult operator_order(lua_State *L, Event event, Value a, Value b) {
  bool allows_equal = event == EVENT_LESS_EQUAL;
  if (tag_is_number(a.tag) && tag_is_number(b.tag)) {
    return comparison_result(order_is_below(number_compare(a, b), allows_equal));
  }
  if (a.tag == TAG_STRING && b.tag == TAG_STRING) {
    int order = vm_compare_strings(a.as.string, b.as.string);
    return comparison_result(allows_equal ? order <= 0 : order < 0);
  }
  bool outcome;
  if (either_is_foreign(a, b) && foreign_order(L, allows_equal, a, b, &outcome)) {
    return comparison_result(outcome);
  }
  Value method = metamethod_of_either(L, a, b, event);
  if (method.tag != TAG_NIL) {
    push_call(L, method, a, b);
    return COMPARISON_BY_CALL;
  }
  if (DIALECT_LESS_EQUAL_TRIES_LESS && allows_equal)
    method = metamethod_of_either(L, b, a, EVENT_LESS);
  if (method.tag == TAG_NIL) type_error_order(L, a, b);
  push_call(L, method, b, a);
  return COMPARISON_BY_NEGATED_CALL;
}

bool operator_concat(lua_State *L, Value *first) {
  // The operator groups to the right, so the longest run of text at the top goes first.
  Value *run = L->top;
  while (run > first && tag_is_text(run[-1].tag)) run--;
  if (L->top - run >= 2) {
    value_store(run, value_string(vm_join(L, run, (int)(L->top - run))));
    L->top = run + 1;
  }
  if (L->top == first + 1) return true;
  const Value *left = L->top - 2;
  const Value *right = L->top - 1;
  Value method = metamethod_of_either(L, *left, *right, EVENT_CONCAT);
  if (method.tag == TAG_NIL) type_error(L, tag_is_text(left->tag) ? right : left, "concatenate");
  push_call(L, method, *left, *right);
  return false;
}

// ---- With the metamethod called ----

// Calls the metamethod that has been pushed with `argument_count` arguments, and pops its result.
// It is inline to spare a frame on the C stack while the metamethod runs.
static ALWAYS_INLINE Value call_pushed(lua_State *L, int argument_count) {
  vm_call(L, L->top - argument_count - 1, 1);
  return value_load(--L->top);
}

Value vm_index(lua_State *L, Value receiver, Value key) {
  READING(L->isolate);
  return operator_index(L, &receiver, key, &receiver) ? value_load(&receiver) : call_pushed(L, 2);
}

void vm_set_index(lua_State *L, Value receiver, Value key, Value value) {
  READING(L->isolate);
  if (!operator_set_index(L, &receiver, key, value, false)) call_pushed(L, 3);
}

Value vm_length(lua_State *L, Value value) {
  READING(L->isolate);
  return operator_length(L, &value, &value) ? value_load(&value) : call_pushed(L, 2);
}

Value vm_arithmetic(lua_State *L, Arithmetic operation, Value a, Value b) {
  READING(L->isolate);
  if (arithmetic_has(operation, ARITHMETIC_IS_UNARY)) b = a;
  return operator_arithmetic(L, operation, &a, &b, &a) ? value_load(&a) : call_pushed(L, 2);
}

static bool finish_comparison(lua_State *L, ComparisonResult result) {
  if (result == COMPARISON_TRUE || result == COMPARISON_FALSE) return result == COMPARISON_TRUE;
  return tag_is_truthy(call_pushed(L, 2).tag) != (result == COMPARISON_BY_NEGATED_CALL);
}

bool vm_equal(lua_State *L, Value a, Value b) {
  READING(L->isolate);
  return finish_comparison(L, operator_equal(L, a, b));
}

bool vm_less(lua_State *L, Value a, Value b) {
  READING(L->isolate);
  return finish_comparison(L, operator_order(L, EVENT_LESS, a, b));
}

bool vm_less_equal(lua_State *L, Value a, Value b) {
  READING(L->isolate);
  return finish_comparison(L, operator_order(L, EVENT_LESS_EQUAL, a, b));
}

void vm_concat(lua_State *L, int count) {
  READING(L->isolate);
  uint32_t first = stack_index(L, L->top - count);
  while (!operator_concat(L, L->stack + first)) {
    Value result = call_pushed(L, 2);
    L->top--;
    value_store(L->top - 1, result);
  }
}
