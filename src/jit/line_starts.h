// Where a line hook may be due. That depends on the instruction that ran before: the hook is called
// if that one was on another line, or was not earlier in the function. So this only rules out the
// instructions for which no path can do either, and vm/hooks.c decides about the rest as they run.
#pragma once

#include "base/arena.h"
#include "model/script.h"

// Returns a byte for each instruction, which is 1 if the hook may be due there.
uint8_t *find_line_starts(Arena *arena, const Bytecode *bytecode);
