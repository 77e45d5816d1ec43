// How running code comes to stop for a debugger, at no cost to the code that need not.
//
// A frame is *trapped* if its function has a breakpoint (model/debugged_scripts.h), or if the step
// that is under way may end in it. While a trapped frame runs, its thread has HOOK_TRAP in its
// `hook_mask`. It is then interpreted as under a hook, and each instruction comes here first. The
// bit is taken away for each callee that is not trapped, which so runs at full speed. The link that
// leads back to the trapped frame is then *guarded*: it has LINK_RETURNS_SLOWLY, and the driver
// puts the bit back on the way.
//
// A hot loop of such a frame runs as machine code all the same, with the bit taken away, unless a
// step may end there. That code exits at each line with a breakpoint. Each of its exits puts the
// bit back, and every link that would lead from it to the interpreter is guarded.
//
// The bit may be set when it need not be, since the next instruction, call or return clears it.
#pragma once

#include "model/variant.h"
#include "vm/vm.h"

enum { HOOK_TRAP = 1 << 7 };

// Where an isolate is to stop next, besides its breakpoints.
typedef enum {
  STEPPING_NONE,
  STEPPING_PAUSE,  // at any instruction
  STEPPING_ENTRY,  // the same, for a program that has not started
  STEPPING_IN,     // at another line, on any thread
  STEPPING_OVER,   // at another line of the same frame, or of one that it returns to
  STEPPING_OUT,    // at any instruction of a frame that it returns to
  STEPPING_COUNT,
} Stepping;

// Each isolate of a process with --debug-socket has one, which only its own thread uses. The
// threads that it names are only compared.
typedef struct Traps {
  Stepping stepping;
  // The step's frame: where it began, and then the innermost of its callers that is left.
  const lua_State *thread;
  uint32_t depth;              // the stack index at which that frame was called
  int line;                    // where the step began, or 0 once its first frame has gone
  bool is_held;                // the debugger is running code of its own, in which nothing stops
  const lua_State *rethrower;  // is about to throw again what has ended a wrapped coroutine
} Traps;

static ALWAYS_INLINE bool traps_are_on(const lua_State *L) {
  return UNLIKELY(L->isolate->traps != NULL);
}

static ALWAYS_INLINE bool thread_is_trapped(const lua_State *L) {
  return UNLIKELY(LOAD_RELAXED(L->hook_mask) & HOOK_TRAP);
}

// For a safepoint after functions have been trapped. It sends every frame of the isolate to the
// interpreter, and guards the links to those that are trapped.
void traps_arm(lua_State *L);

// Begins a step from the innermost Lua function of `L`, and then does the same.
void traps_begin_step(lua_State *L, Stepping stepping);

// ---- What the VM reports, if traps_are_on() ----

// The Lua function at L->base has been called.
void traps_enter(lua_State *L);

// The frame at L->base goes on after a hook, a finalizer or an exit.
void traps_go_on(lua_State *L);

// The coroutine has returned from its body, or an error has ended it.
void traps_end_coroutine(const lua_State *coroutine, bool has_failed);

// ---- And if thread_is_trapped() ----

// Instruction L->pc is about to run, as for hook_instruction().
void traps_reach_instruction(lua_State *L);

// The function at L->base is returning.
void traps_leave(lua_State *L);

// The machine code that the frame at L->base may enter at a loop.
Variant traps_loop_variant(const lua_State *L);

// machine_run(), for a loop's entry of that variant.
Step traps_run_loop(lua_State *L, uint32_t entry);

// ---- And for any link to a Lua function that has LINK_RETURNS_SLOWLY ----

// The frame at L->base has returned. This clears the flag, which a C function may have for other
// reasons.
void traps_pass_guard(lua_State *L);
