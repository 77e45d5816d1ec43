// What is left of a typed C call once the host's function has returned, in either tier.
#pragma once

#include "vm/vm.h"

// Throws the error that the function has reported, if it has. L->base is the function's frame.
void typed_call_check(lua_State *L);

// The result for a string that the function has returned. Out of memory it is NULL, and the text
// waits in the isolate.
String *typed_call_string(Isolate *isolate, const char *text);

// Machine code has made the call at L->pc and could not go on. The function may have had effects,
// so it is given its frame and is not called again.
Step typed_call_take_over(lua_State *L);
