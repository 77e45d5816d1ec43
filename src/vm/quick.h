// The interpreter's fast paths for operators: numbers, strings, and tables with no metamethod. Each
// records its feedback, and returns false if the operands need operation_start(). They are always
// inlined, with a constant for the operator, so each use folds to the code for just that one.
#pragma once

#include "heap/table.h"
#include "model/arithmetic.h"
#include "vm/record.h"
#include "vm/vm.h"

// Reads two numbers, of which at least one is a float, as floats.
static ALWAYS_INLINE bool quick_floats(Feedback *site, const Value *a, const Value *b, double *left,
                                       double *right) {
  if (LIKELY(a->tag == TAG_FLOAT)) {
    if (LIKELY(b->tag == TAG_FLOAT)) {
      record_flags(site, SEEN_FLOATS);
      *right = b->as.number;
    } else if (LIKELY(b->tag == TAG_INTEGER)) {
      record_flags(site, SEEN_FLOAT_INTEGER);
      *right = (double)b->as.integer;
    } else {
      return false;
    }
    *left = a->as.number;
    return true;
  }
  if (UNLIKELY(a->tag != TAG_INTEGER || b->tag != TAG_FLOAT)) return false;
  record_flags(site, SEEN_INTEGER_FLOAT);
  *left = (double)a->as.integer;
  *right = b->as.number;
  return true;
}

static ALWAYS_INLINE bool quick_has_integers(Arithmetic operation, const Value *a, const Value *b) {
  bool is_integer = a->tag == TAG_INTEGER;
  bool keeps_integers = !arithmetic_has(operation, ARITHMETIC_GIVES_FLOATS);
  return (keeps_integers ? USUALLY(is_integer) : is_integer) && LIKELY(b->tag == TAG_INTEGER);
}

// Operates on two integers.
static ALWAYS_INLINE bool quick_integers(Arithmetic operation, Feedback *site, const Value *a,
                                         const Value *b, Value *result) {
  int64_t left = a->as.integer;
  int64_t right = b->as.integer;
  if (arithmetic_has(operation, ARITHMETIC_REJECTS_ZERO) && UNLIKELY(right == 0)) return false;
  record_flags(site, SEEN_INTEGERS);
  // Where neither is negative, the processor's division rounds as Lua's does.
  if (arithmetic_has(operation, ARITHMETIC_REJECTS_ZERO) && LIKELY((left | right) >= 0)) {
    uint64_t dividend = (uint64_t)left, divisor = (uint64_t)right;
    value_store(result,
                value_integer((int64_t)(operation == ARITHMETIC_MODULO ? dividend % divisor
                                                                       : dividend / divisor)));
    return true;
  }
  value_store(result, arithmetic_has(operation, ARITHMETIC_GIVES_FLOATS)
                          ? value_float(float_operate(operation, (double)left, (double)right))
                          : value_integer(integer_operate(operation, left, right)));
  return true;
}

// Whether `a` is less than `b`, or equal to it if `equal_is_enough`. An integer is not converted to
// be compared with a float, since that could round it.
static ALWAYS_INLINE bool quick_order(bool equal_is_enough, Feedback *site, const Value *a,
                                      const Value *b, bool *outcome) {
  if (USUALLY(a->tag == TAG_INTEGER) && LIKELY(b->tag == TAG_INTEGER)) {
    record_flags(site, SEEN_INTEGERS);
    *outcome = equal_is_enough ? a->as.integer <= b->as.integer : a->as.integer < b->as.integer;
  } else if (LIKELY(a->tag == TAG_FLOAT && b->tag == TAG_FLOAT)) {
    record_flags(site, SEEN_FLOATS);
    *outcome = equal_is_enough ? a->as.number <= b->as.number : a->as.number < b->as.number;
  } else if (tag_is_number(a->tag) && tag_is_number(b->tag)) {
    record_flags(site, a->tag == TAG_INTEGER ? SEEN_INTEGER_FLOAT : SEEN_FLOAT_INTEGER);
    *outcome = order_is_below(number_compare(value_load(a), value_load(b)), equal_is_enough);
  } else if (a->tag == TAG_STRING && b->tag == TAG_STRING) {
    record_flags(site, SEEN_STRINGS);
    *outcome = vm_compare_strings(a->as.string, b->as.string) < equal_is_enough;
  } else {
    return false;
  }
  return true;
}

static ALWAYS_INLINE bool quick_equal(Feedback *site, const Value *a, const Value *b,
                                      bool b_is_constant, bool *outcome) {
  Tag tag = a->tag;
  if (tag != b->tag) {
    if (UNLIKELY(tag_is_number(tag) && tag_is_number(b->tag))) {
      record_flags(site, tag == TAG_INTEGER ? SEEN_INTEGER_FLOAT : SEEN_FLOAT_INTEGER);
      *outcome = number_compare(value_load(a), value_load(b)) == ORDER_EQUAL;
      return true;
    }
    if (UNLIKELY(tag == TAG_USERDATA || (!b_is_constant && b->tag == TAG_USERDATA))) {
      if (value_is_foreign(*a) || value_is_foreign(*b)) return false;
      record_flags(site, SEEN_LONE_USERDATA);
    }
    record_flags(site, SEEN_IDENTITY);
    *outcome = false;
  } else if (tag == TAG_STRING) {
    record_flags(site, SEEN_STRINGS);
    *outcome = string_equal(a->as.string, b->as.string);
  } else if (tag == TAG_INTEGER) {
    record_flags(site, SEEN_INTEGERS);
    *outcome = a->as.integer == b->as.integer;
  } else if (tag == TAG_FLOAT) {
    record_flags(site, SEEN_FLOATS);
    *outcome = a->as.number == b->as.number;
  } else {
    *outcome = !tag_has_payload(tag) || a->as.bits == b->as.bits;
    if (!*outcome && UNLIKELY(vm_may_define_equality(a) || vm_may_define_equality(b))) return false;
    record_flags(site, SEEN_IDENTITY);
  }
  return true;
}

static ALWAYS_INLINE bool quick_length(Feedback *site, const Value *operand, int64_t *length) {
  if (LIKELY(operand->tag == TAG_TABLE)) {
    Table *table = operand->as.table;
    if (!USUALLY(!table->metatable) && metatable_may_have(table->metatable, EVENT_LENGTH))
      return false;
    record_type(site, TAG_TABLE);
    uint32_t count = table->array_length;
    bool is_border =
        LIKELY(!(table->flags & TABLE_IS_SPARSE)) &&
        (UNLIKELY(count == 0) || LIKELY(*cell_tag(table->array, count - 1) != TAG_NIL));
    *length = LIKELY(is_border) ? count : table_length(table);
    return true;
  }
  if (UNLIKELY(operand->tag != TAG_STRING)) return false;
  record_type(site, TAG_STRING);
  *length = (int64_t)operand->as.string->length;
  return true;
}

// Whether all operands of a CONCAT are strings or numbers.
static ALWAYS_INLINE bool quick_can_join(Feedback *site, const Value *parts, int count) {
  unsigned types = 0;
  for (int i = 0; i < count; i++) types |= 1U << parts[i].tag;
  if (SERVES_COMPILER && UNLIKELY(~LOAD_RELAXED(site->types) & types))
    OR_RELAXED(site->types, (TagSet)types);
  return !(types & ~(TAG_BIT(TAG_STRING) | TAG_BIT(TAG_INTEGER) | TAG_BIT(TAG_FLOAT)));
}
