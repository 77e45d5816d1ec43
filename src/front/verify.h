// Checks bytecode that we did not generate, so that the interpreter and the compiler can trust
// its shape as they trust ours.
#pragma once

#include "base/arena.h"
#include "model/script.h"

// NULL if `bytecode` is sound for `info`; otherwise what is wrong with it.
const char *bytecode_verify(Arena *arena, const FunctionInfo *info, const Bytecode *bytecode);

// The last stage of bytecode_verify(), for bytecode that has passed the others.
const char *bytecode_verify_stretches(Arena *arena, const Bytecode *bytecode);
