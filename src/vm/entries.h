// The slow ways into the driver from C, which every isolate takes once any has asked for a meter
// (meter.h) or for time slices (slices.h). They put a stint around the entry, and tell a new call
// how much processor time its isolate had used before it.
//
// vm.h and driver.h declare the others, beside the functions that they stand in for.
#pragma once

#include "vm/vm.h"

// driver_resume(), for the host's lua_resume().
void entries_resume(lua_State *coroutine);
