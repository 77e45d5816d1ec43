// What ends with a scope: open upvalues and to-be-closed variables.
//
// An upvalue is *open* while its variable is still on the stack, and closing it moves the value
// into the upvalue. A to-be-closed variable is *pending* until its __close has been called. A
// thread keeps each kind in a list that is ordered by slot, so leaving a scope looks only at the
// newest.
#pragma once

#include "vm/stack.h"

// The open upvalue for a slot of `L`, made if need be for a variable with these Assigners. NULL out
// of memory.
Upvalue *upvalue_open(lua_State *L, Value *slot, uint8_t assigners);

// For a slot that has been assigned through the debug library.
void upvalues_note_change(const lua_State *L, const Value *slot);

// Closes the open upvalues from `level` up.
void upvalues_close(lua_State *L, const Value *level);

static inline bool upvalues_are_open_from(const lua_State *L, const Value *level) {
  return L->open_upvalues && L->open_upvalues->location >= level;
}

// A closure of `info`, a child of the function at `base`. NULL out of memory.
struct FunctionInfo;
Closure *closure_capture(lua_State *L, struct FunctionInfo *info, Value *base);

// Makes a slot of the innermost frame a to-be-closed variable, unless it is nil or false.
void closing_mark(lua_State *L, Value *slot);

static inline bool closing_is_pending(const lua_State *L, const Value *level) {
  return L->to_close_count && L->stack + L->to_close[L->to_close_count - 1] >= level;
}

// Takes the newest pending variable off the list, and pushes the call that closes it. Returns the
// slot of the function. Needs three slots.
Value *closing_push_call(lua_State *L);

// The same while the error on top, which has that status, is unwinding the stack. First the error
// moves down to just above the variable, and everything over it is dropped.
Value *closing_push_unwinding_call(lua_State *L, int status);

// Gives up the frames from `level` up: closes their upvalues and forgets their continuations and
// any hook or finalizer among them. Their variables stay pending.
void closing_leave_frames(lua_State *L, const Value *level);

// Unwinds to `level` in the frame at L->base, letting no yield or error pass. The top value is the
// error that `status` describes, or nil. A message handler that is in force sees each new error.
// Leaves the last error at `level`, on top, and returns its status.
int closing_unwind(lua_State *L, Value *level, int status);

// Unwinds a whole thread for reuse. Leaves only the error on its stack, if the result is one.
int closing_reset_thread(lua_State *L, int status);
