// The interpreter's guesses at the functions that its calls go to, where nothing is compiled.
//
// Nothing in a callee can start until its instructions have been found, through the closure and its
// function. A guess is at hand much sooner. The processor predicts that it is right, and runs the
// callee while those loads are still under way. A guess is used only once it has compared equal to
// the real answer, so it may be stale, or another instruction's.
#pragma once

#include "model/bytecode.h"

// A call instruction keeps its guess in its feedback. Others have no room there, so for their
// metamethods each run of the interpreter has a few guesses that they share.
typedef struct MetamethodGuesses {
  CalleeGuess by_site[16];
} MetamethodGuesses;

static ALWAYS_INLINE CalleeGuess *metamethod_guess(MetamethodGuesses *guesses,
                                                   const Instruction *pc) {
  return &guesses->by_site[(uintptr_t)pc / sizeof *pc % COUNT_OF(guesses->by_site)];
}

// Returns `callee`, the bytecode that `caller` is about to enter from the instruction at `pc`.
static ALWAYS_INLINE const Bytecode *callee_by_guess(CalleeGuess *place, const Bytecode *caller,
                                                     const Instruction *pc,
                                                     const Bytecode *callee) {
  CalleeGuess low_half = LOAD_RELAXED(*place);
  const Bytecode *guess = (const Bytecode *)(((uintptr_t)caller >> 32 << 32) | low_half);
  const Bytecode *result = guess;
  // The C compiler must neither see that both ways give the same value, nor choose with no branch.
  __asm__("" : "+r"(result));
  if (LIKELY(guess == callee)) return result;
  // Feedback is shared by all threads, so a guess there is written only once.
  if (!low_half || opcode_feedback(pc->opcode) != FEEDBACK_CALL) {
    STORE_RELAXED(*place, (CalleeGuess)(uintptr_t)callee);
  }
  return callee;
}
