// What a target gives the VM at run time, from its folder under vm/jit. Most of it is the routines:
// the machine code that all compiled code shares. They are part of the library, so every unwinder
// has exact tables for them. docs/internals/back-ends.md says what each must do.
//
// All machine code runs in one frame on the C stack, the *machine frame*, whose layout is the
// target's. It holds the running thread, the spill slots, and the registers that a routine saves.
#pragma once

#include "jit/output.h"
#include "model/code_space_description.h"
#include "model/thread.h"

// Makes the machine frame and jumps to `code`; see machine_run().
Step routine_enter(lua_State *L, const char *code);

// The same, with any room on the C stack that the code of a job which `keeps_frame_pointer` needs.
Step routine_enter_for_tools(lua_State *L, const char *code);

// Only machine code can call these.
#define AS_DECLARATION(id, name, description) void routine_##name(void);
ROUTINES(AS_DECLARATION)
#undef AS_DECLARATION

// What machine code says about a place that a call returns to.
typedef struct ReturnSite {
  uint32_t pc;  // of the instruction that made the call
  Variant variant;
} ReturnSite;

ReturnSite return_site_at(const char *return_address);

// The stub of the exit that lists the slots which that call has left unwritten. Only a call with
// LINK_INCOMPLETE has one.
const char *return_site_stub(const char *return_address);

// The code that an exit's stub is part of.
const Code *exit_stub_code(const char *stub);

// For compiled code, which never moves the stack pointer from the machine frame.
extern const UnwindRule compiled_code_unwind_rule;
