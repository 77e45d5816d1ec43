// `apolune.ffi`; docs/ffi.md describes it.
#pragma once

#include "lua.h"

#define FFI_MODULE_NAME "apolune.ffi"

int ffi_open(lua_State *L);
