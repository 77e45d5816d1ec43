// `ffi.C`, and what `ffi.load` returns. A *namespace* is an empty table. Its __index is its
// *cache*, a table of the functions and constants that have been looked up, so both tiers find
// those as they find any inherited field. Variables, and first lookups, go on to a C function.
//
// A library stays loaded until the state closes, as a C module does. A snapshot holds it too, so it
// may keep the functions. An archived heap may not.
#pragma once

#include "lua.h"

// Pushes `ffi.C`.
void ffi_push_default_namespace(lua_State *L);

// `ffi.load`.
int ffi_load(lua_State *L);

// Empties every cache, so that the namespaces hold no address. Each loads its library again when it
// is next used.
void ffi_forget_addresses(lua_State *L);
