// The errors that operators raise, worded as PUC Lua words them. Operands are passed by address:
// one that is a register or an upvalue of the running function gets its name in the message.
#pragma once

#include "front/variable_names.h"
#include "vm/vm.h"

// The `__name` of a table or userdata that has one, and otherwise what `type` gives.
const char *value_type_name(lua_State *L, Value value);

// "attempt to `action` a ... value"
NORETURN void type_error(lua_State *L, const Value *operand, const char *action);
NORETURN void type_error_named(lua_State *L, Value operand, const char *action, VariableName name);

// For an operation that neither numbers nor metamethods could carry out.
NORETURN void type_error_arithmetic(lua_State *L, Arithmetic operation, const Value *a,
                                    const Value *b);

NORETURN void type_error_order(lua_State *L, Value a, Value b);
