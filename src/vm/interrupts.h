// Safepoints. Whoever wants something of a running isolate, such as a collection, a new hook or a
// sample of the stack, sets a bit in its interrupt word (model/isolate.h). Both tiers *poll* that
// word at calls, returns and backward jumps. Those places are *safepoints*: every value is on the
// stack there, so vm_handle_interrupts() may collect and run Lua code.
#pragma once

#include "vm/vm.h"

// Runs the finalizers that are queued, unless `L` cannot run code now.
void finalizers_run(lua_State *L);

// Lets the isolate collect and finalize again, if `L` has been running finalizers. As in PUC Lua,
// one thread's finalizer holds up the whole isolate's, since it may use other threads to any depth.
static inline void finalizers_end(lua_State *L) {
  if (L->finalizer_frame) L->isolate->is_finalizing = false;
  L->finalizer_frame = 0;
}

// The part of vm_handle_interrupts() that runs no Lua code and moves no stack. Returns what
// heap_step() does.
bool interrupts_collect(lua_State *L);
