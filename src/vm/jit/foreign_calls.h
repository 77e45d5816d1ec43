// Machine code calls a C function of the FFI directly, with no Lua frame, and keeps its registers
// and all that it knows. Yet that function may block, or call back into Lua. So the call has an
// exit, whose values are all in spill slots, and follows this protocol:
//
//  1. The code tells the isolate where it is: its Code, its thread, its frames on both stacks, and
//     in `foreign_exit` the number of that exit, from 1. It stops reading, and makes the call.
//  2. A callback that finds such a number takes the exit then and there, and gives the C function
//     the frame that the interpreter would have. Lua code then finds nothing amiss. The Code is
//     held, since the function must still return to it, and the callback ends by raising
//     INTERRUPT_CALLED_BACK.
//  3. After the call the code starts reading and clears the number. If that interrupt is pending,
//     or one that says that shared data may have changed, it jumps to the exit. The VM then does
//     what is left of step 2, and finishes the call.
#pragma once

#include "model/isolate.h"
#include "vm/jit/materialise.h"

typedef void CallbackBody(lua_State *L, void *data);

// Step 2. This may throw.
void foreign_calls_take_over(Isolate *isolate, CallbackBody *body, void *data);

// For a callback, before it touches a thread. Runs `body` if the C function that has called it was
// called directly, and returns whether it has.
static inline bool foreign_calls_run_callback(Isolate *isolate, CallbackBody *body, void *data) {
  bool is_direct = isolate->foreign_exit || isolate->held_code;
#if APOLUNE_HAS_JIT
  if (is_direct) foreign_calls_take_over(isolate, body, data);
#else
  (void)body, (void)data;
#endif
  return is_direct;
}

// Step 3, for exit_take(). Returns the Step to leave with.
int foreign_calls_finish(const SavedMachine *frame, Code *code, const Exit *exit);
