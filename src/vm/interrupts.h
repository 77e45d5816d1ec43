// What the VM does at a safepoint; see vm_handle_interrupts().
#pragma once

#include "vm/vm.h"

// Runs the finalizers that are queued, unless `L` cannot run code now.
void finalizers_run(lua_State *L);

// The part of vm_handle_interrupts() that runs no Lua code and moves no stack. Returns what
// heap_step() does.
bool interrupts_collect(lua_State *L);
