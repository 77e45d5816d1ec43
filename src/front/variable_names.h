// What the source called the things that an instruction works on, for error messages and for the
// debug library.
#pragma once

#include "model/script.h"

typedef struct VariableName {
  // "local", "global", "field", "upvalue", "constant", "method", "metamethod" or "for iterator";
  // NULL if nothing is known.
  const char *kind;
  const char *name;
} VariableName;

// The local variable in a register at `pc`, or NULL.
const char *local_variable_name(const Bytecode *bytecode, uint32_t pc, int register_index);

// Where the value that a register holds just before `pc` came from.
VariableName register_origin(const FunctionInfo *info, uint32_t pc, int register_index);

// What the instruction at `pc` calls, be it a function or a metamethod.
VariableName callee_origin(const FunctionInfo *info, uint32_t pc);
