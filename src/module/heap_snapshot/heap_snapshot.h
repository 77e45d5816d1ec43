// Heap snapshots, which Chrome's developer tools open; docs/leaks.md says what they show. They have
// nothing to do with the snapshots that new states are made from.
#pragma once

#include "lua.h"

// `apolune.heapsnapshot`.
int module_heapsnapshot(lua_State *L);
