// What the FFI keeps for an isolate. It is one table of ordinary Lua values, which is made when it
// is first wanted. The registry holds it, so snapshots and archived heaps keep it, and the
// isolate's `foreign_state` is only the fast way to it.
//
// A sandbox is refused one. A message or a shared table can bring it the module's C functions, and
// this is what keeps those from working. It has a state only if its host opened the module there
// before making it a sandbox.
#pragma once

#include "vm/foreign/data.h"

// Its keys.
enum {
  // Each of these is a table.
  STATE_TAGS = 1,          // from the name of a struct, a union or an enum to its type
  STATE_TYPEDEFS,          // from a name to its type
  STATE_CONSTANTS,         // from a name to its value
  STATE_SYMBOLS,           // from the name of a function, a variable or a constant to its type
  STATE_LINK_NAMES,        // from such a name to the one that `asm` has given it
  STATE_KEPT_TYPES,        // from an identity to its type, for those that a declaration has used
  STATE_PASSING_TYPES,     // the same for the rest, with weak values
  STATE_TEXTS,             // from the text of a type to that type; a cache
  STATE_CALLBACKS,         // the function and the type of each; see callbacks.c
  STATE_FINALIZERS,        // from C data to what `ffi.gc` gave it, with weak keys
  STATE_NAMESPACE_CACHES,  // a set, with weak keys; see lib/ffi/namespaces.h

  STATE_SERIAL_NUMBER,  // the last that a struct, a union or an enum was given
  STATE_TEXT_COUNT,
  STATE_FIRST_BASIC_TYPE,
};

// For a function that reaches native code or memory, and has no other use for the state. It may
// collect and throw.
void foreign_state_require(lua_State *L);

// These may collect and throw.
Value foreign_state_get(lua_State *L, int key);
void foreign_state_set(lua_State *L, int key, Value value);

// It is never a blank.
Table *foreign_state_table(lua_State *L, int key);

// A raw load from one of the tables.
Value foreign_state_find(lua_State *L, int table_key, Value key);
