// The interpreter's note of where its latest calls return to.
//
// A link says the same, but the caller's instructions are then four dependent loads away, and each
// call would have to wait for the return before it. So one run of the interpreter keeps the callers
// of the innermost frames that it has made itself. It may forget them at any time, and must when it
// enters or leaves a frame in any other way.
#pragma once

#include "model/bytecode.h"

typedef struct Caller {
  const Bytecode *bytecode;
  const Instruction *pc;
} Caller;

// It is on the C stack, so it is kept small.
enum { RETURN_STACK_DEPTH = 16 };

typedef struct ReturnStack {
  size_t count;
  Caller callers[RETURN_STACK_DEPTH];
} ReturnStack;

static ALWAYS_INLINE void return_stack_forget(ReturnStack *stack) { stack->count = 0; }

// A stack that is full forgets everything.
static ALWAYS_INLINE void return_stack_push(ReturnStack *stack, Caller caller) {
  size_t count = stack->count % RETURN_STACK_DEPTH;
  stack->callers[count] = caller;
  stack->count = count + 1;
}

// NULL if the caller of the innermost frame has been forgotten.
static ALWAYS_INLINE const Caller *return_stack_pop(ReturnStack *stack) {
  return LIKELY(stack->count) ? &stack->callers[--stack->count] : NULL;
}
