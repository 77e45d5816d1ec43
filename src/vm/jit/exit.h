// Deoptimisation: what happens when a guard fails, and machine code *exits* to the interpreter.
// Frames are the same in both tiers, so there is little to do. The exit's record lists the slots
// whose values the code had kept in registers or knew as constants, and those are written to the
// stack.
#pragma once

#include "model/thread.h"
#include "vm/jit/materialise.h"

// The routine is to drop its frame and call typed_call_take_over(), which may run a message
// handler.
enum { EXIT_TO_TYPED_CALL = 1 };

// For the exit routine. `words` has the spill slots and the saved registers, by Location.
// `return_address` follows the exit's stub, and `base` is that of the code's outermost frame.
// Returns 0 if the code can go on, and otherwise a Step or EXIT_TO_TYPED_CALL.
int exit_take(const uint64_t *words, Code *code, const char *return_address, Value *base,
              lua_State *L);

// The first part of any exit: writes its slots, and sets the thread's frame, top and countdown.
void exit_restore_stack(const SavedMachine *frame, const Code *code, const Exit *exit);

// Does the work of frames_complete(), for a frame whose link has LINK_INCOMPLETE.
void exit_write_unwritten(const Isolate *isolate, Value *base);
