// Compiled code does without some objects (see jit/sinking.h), but the interpreter needs them. So
// an exit *materialises* them: it follows a recipe that allocates each one, fills it in from the
// saved registers and spill slots, and puts it in the stack slots where the program has it.
#pragma once

#include "model/code.h"

// What an exit is taken from: the machine frame, with the registers saved in it.
typedef struct SavedMachine {
  const uint64_t *words;  // by Location
  lua_State *thread;
  Value *base;  // of the code's outermost frame
} SavedMachine;

// The word that an exit finds at `location`.
static inline uint64_t exit_word(const SavedMachine *frame, const Code *code, Location location) {
  if (location >= LOCATION_FIRST_CONSTANT)
    return code->constants[location - LOCATION_FIRST_CONSTANT];
  if (location < LOCATION_FIRST_STACK_WORD) return frame->words[location];
  int word = location - LOCATION_FIRST_STACK_WORD;
  return word % 2 ? frame->base[word / 2].tag : frame->base[word / 2].as.bits;
}

// The exit's slots have been written, with nil in the place of each object, and the thread's `base`
// and `top` are set. `outermost` is the closure that the code was entered for. Throws if there is
// no memory even after a collection. Returns whether it has done without one.
bool materialise_objects(const SavedMachine *frame, const Code *code, const Exit *exit,
                         Closure *outermost);
