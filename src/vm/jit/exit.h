// Deoptimisation. Frames are the same in both tiers, so it only writes the slots that machine code
// had kept in registers or known as constants.
#pragma once

#include "model/code.h"
#include "model/thread.h"

// For the exit routine. `return_address` follows the exit's stub, and `base` is that of the code's
// outermost frame. Returns 0 if the code can go on, and otherwise STEP_INTERPRET.
int exit_take(const MachineFrame *frame, Code *code, const char *return_address, Value *base);
