// What `spawn` sends to a new isolate: a function or a module's name, and its arguments.
//
// A copy of a module seldom works. A C module keeps metatables in its isolate's registry, and a Lua
// module compares tables by identity. So where the function refers to a loaded module, or to a
// member of one (origins.h), the message has an import (share/freeze.h). The new isolate requires
// that module for itself. docs/sharing.md has the rules as a user sees them.
#pragma once

#include "share/message.h"

// Its holder frees both messages, whatever happens. It starts as zeros.
typedef struct PackedCall {
  Message *values;
  Message *imports;  // a list with a record for each, or NULL if there are none
} PackedCall;

// What is known of the new isolate.
typedef struct Destination {
  bool is_sandboxed;
  const char
      *modules;  // that it has or may require, whatever its starter can find; see module_list_has()
} Destination;

// Packs the top `count` values, and leaves them on the stack. It may throw.
void imports_pack_call(lua_State *L, int count, Destination destination, PackedCall *call);

// Loads the modules, and pushes the values. It may throw.
void imports_unpack_call(lua_State *L, PackedCall *call);
