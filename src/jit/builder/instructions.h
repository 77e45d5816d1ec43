// Builds one instruction. This is where an opcode is handed to the file that knows it, and where an
// instruction whose feedback is in doubt gets its fallback.
//
// Each of those files has a build_ function for its instructions. It is called on a reachable path.
// It may send paths to the instructions that follow, and a path that it leaves current goes on to
// the next one.
#pragma once

#include "jit/builder/builder.h"

void build_instruction(const Context *c);

// The same for one that the hook has been dealt with for.
void build_counted_instruction(const Context *c);
