// Lua's operators with their full meaning, for instructions and the C API alike.
//
// None of these calls a metamethod, because its two kinds of caller do that differently. An
// instruction links a frame for the driver to run, so that the metamethod can yield; C code calls
// it and waits. So where one is needed, these push it and its arguments at the top of the stack,
// and say that they have not finished. They never move the stack.
//
// Operands that an error message can name are passed by address, which tells their register.
#pragma once

#include "vm/vm.h"

// These return true if they have finished, with any result in `to`, which may be an operand. They
// return false if they have pushed a metamethod with two arguments, whose result is the operator's.

bool operator_index(lua_State *L, const Value *receiver, Value key, Value *to);
bool operator_length(lua_State *L, const Value *operand, Value *to);

// A unary operator takes its operand twice.
bool operator_arithmetic(lua_State *L, Arithmetic operation, const Value *a, const Value *b,
                         Value *to);

// Its metamethod has three arguments. A key that `is_name` was written in the program, and may
// become part of a shared shape.
bool operator_set_index(lua_State *L, const Value *receiver, Value key, Value value, bool is_name);

// Joins the values from `first` to top, into `first`. A metamethod joins only the top two: the
// caller stores its result in the lower of them, drops the other, and comes back.
bool operator_concat(lua_State *L, Value *first);

// The answer to a comparison, or how to get it from the metamethod that has been pushed.
typedef enum {
  COMPARISON_FALSE,
  COMPARISON_TRUE,
  COMPARISON_BY_CALL,
  COMPARISON_BY_NEGATED_CALL,  // as in Lua 5.3, `a <= b` without __le is `not (b < a)`
} ComparisonResult;

static inline ComparisonResult comparison_result(bool holds) {
  return holds ? COMPARISON_TRUE : COMPARISON_FALSE;
}

ComparisonResult operator_equal(lua_State *L, Value a, Value b);

// `event` is EVENT_LESS or EVENT_LESS_EQUAL.
ComparisonResult operator_order(lua_State *L, Event event, Value a, Value b);

// Joins the top `count` values into one, and calls the metamethods itself.
void vm_concat(lua_State *L, int count);
