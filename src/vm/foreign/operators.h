// What C defines for C data: indexing, arithmetic and comparison. vm/operators.c tries these first,
// and goes on to metamethods where they return false. They may collect and throw, but run no Lua
// code and do not move the stack. The operands must be reachable, but for a key and a value to
// store.
#pragma once

#include "vm/foreign/data.h"

bool foreign_index(lua_State *L, Userdata *receiver, Value key, Value *to);
bool foreign_set_index(lua_State *L, Userdata *receiver, Value key, Value value);

// For a key that neither C nor a metatype has an answer for.
NORETURN COLD void foreign_refuse_key(lua_State *L, Userdata *receiver, Value key);

// In these, at least one operand is C data. A unary operator takes its operand twice.

bool foreign_arithmetic(lua_State *L, Arithmetic operation, Value a, Value b, Value *to);
bool foreign_equal(lua_State *L, Value a, Value b, bool *outcome);
bool foreign_order(lua_State *L, bool allows_equal, Value a, Value b, bool *outcome);

// What `==` gives if foreign_equal() does not apply and there is no __eq.
bool foreign_is_same_place(Value a, Value b);
