// What the VM does at a safepoint; see vm_handle_interrupts().
#pragma once

#include "vm/vm.h"

// Runs the finalizers that are queued, unless `L` cannot run code now.
void finalizers_run(lua_State *L);
