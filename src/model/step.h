// The answers with which the interpreter, machine code and the driver hand control to each other.
#pragma once

// What a thread does next. Machine code, the interpreter and the built-ins that change the flow of
// control hand over with one of these, and keep nothing on the C stack. The thread that it is for
// is in the isolate's `next_thread`.
//
// vm/c_call.h says how a built-in asks for one.
typedef enum {
  STEP_NONE = 0,  // in `requested_step`, at all other times
  // Call the value at base[-1], whose link is set, with the arguments from base to top.
  STEP_CALL = -1,
  // The same, but interpret it even if it has machine code.
  STEP_CALL_INTERPRETED = -2,
  // Return the values from base - 1 to top, through the link of the frame at base.
  STEP_RETURN = -3,
  // The C function at base has returned `transfer_count` values, which are just below top.
  STEP_C_RETURNED = -4,
  // Interpret the frame at base from instruction `pc`. If that takes all values up to the top of
  // the stack, top is set for it.
  STEP_INTERPRET = -5,

  // The rest are the driver's own. Machine code passes them on unread.

  // STEP_CALL for a `pcall`, from an invocation in which errors cannot land yet.
  STEP_PROTECT = -6,
  // Resume the thread with its top `transfer_count` values, from such an invocation or the host.
  STEP_RESUME = -7,
  // The C function at base has yielded and been resumed. Call its continuation, with the top
  // `transfer_count` values.
  STEP_CONTINUE = -8,
  // The C code that started this invocation can go on.
  STEP_FINISHED = -9,
  // Go on with a call that was preempted; see vm/slices.h.
  STEP_NEXT_SLICE = -10,
} Step;

// How far an instruction has got; see vm/operation.h.
typedef enum {
  // The instruction is complete, with its result in its register, and L->base is its frame. A test
  // ends in one of these by its outcome, before FLAG_EXPECTED; FOR_PREPARE in FALSE if the loop
  // does not run; every other instruction in TRUE.
  OPERATION_FALSE,
  OPERATION_TRUE,
  // L is as for STEP_CALL. When that frame returns, operation_resume() goes on.
  OPERATION_CALL,
} OperationStatus;
