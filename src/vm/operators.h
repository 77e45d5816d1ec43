// Lua's operators with their full meaning, for instructions and the C API alike.
//
// None of these calls a metamethod. It pushes the function and its arguments at what was the top,
// and returns TAG_UNRESOLVED. An instruction then links that frame and a C caller runs it.
// Operands that an error can name are passed by address.
#pragma once

#include "vm/vm.h"

Value operator_index(lua_State *L, const Value *receiver, Value key);

// A key that `is_name` was written in the program, and may become part of a shared shape.
Value operator_set_index(lua_State *L, const Value *receiver, Value key, Value value, bool is_name);

Value operator_length(lua_State *L, const Value *operand);

// A unary operator takes its operand twice.
Value operator_arithmetic(lua_State *L, Arithmetic operation, const Value *a, const Value *b);

// A metamethod's result is for the caller to turn into a boolean.
Value operator_equal(lua_State *L, Value a, Value b);

// `event` is EVENT_LESS or EVENT_LESS_EQUAL. As in Lua 5.3, `a <= b` may become `not (b < a)`, and
// then the call is pushed one slot higher.
Value operator_order(lua_State *L, Event event, Value a, Value b);

// Joins the values from `first` to top, into `first`. A metamethod takes the top two: its result
// belongs in the lower, and the caller drops the other and comes back.
Value operator_concat(lua_State *L, Value *first);

// The same with the calls made, for the top `count` values.
void vm_concat(lua_State *L, int count);

// Calls the metamethod that an operator has pushed at `function`, and pops its result.
Value operator_call(lua_State *L, Value *function);
