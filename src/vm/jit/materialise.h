// Compiled code does without some objects (see jit/sinking.h), but the interpreter needs them. So
// an exit *materialises* them: it follows a recipe that allocates each one, fills it in from the
// saved registers and spill slots, and puts it in the stack slots where the program has it.
#pragma once

#include "model/code.h"

// What an exit is taken from: the machine frame, with the registers saved in it.
typedef struct SavedMachine {
  const uint64_t *words;  // by Location
  lua_State *thread;
} SavedMachine;

// The word that an exit finds at `location`.
static inline uint64_t exit_word(const SavedMachine *frame, const Code *code, Location location) {
  if (location < LOCATION_FIRST_CONSTANT) return frame->words[location];
  return code->constants[location - LOCATION_FIRST_CONSTANT];
}

// The exit's slots have been written, with nil in the place of each object, and the thread's `base`
// and `top` are set. `base` is that of the code's outermost frame, and `outermost` the closure that
// the code was entered for. Throws if there is no memory even after a collection.
void materialise_objects(const SavedMachine *frame, const Code *code, const Exit *exit, Value *base,
                         Closure *outermost);
