// The machine code that all compiled code shares. It is part of the library, so every unwinder has
// exact tables for it.
#pragma once

#include "jit/output.h"
#include "model/code_space_description.h"
#include "model/thread.h"

// Makes the MachineFrame and jumps to `code`; see machine_run().
Step routine_enter(lua_State *L, const char *code);

// Only machine code can call these.
#define AS_DECLARATION(id, name, description) void routine_##name(void);
ROUTINES(AS_DECLARATION)
#undef AS_DECLARATION

// For compiled code, which never moves the stack pointer from the MachineFrame.
extern const UnwindRule compiled_code_unwind_rule;
