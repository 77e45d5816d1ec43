// Where a state's values come from: which of them are loaded modules, and which are *members* of
// one, held under a name in its table. imports.h says what this is for.
#pragma once

#include "model/table.h"

// Both tables are keyed by the values.
typedef struct Origins {
  Table *modules;  // the name of the module that a value is, or is a member of
  Table *members;  // its name in that module; nil for a module itself
} Origins;

// Whether it is one of the standard libraries, or ours.
bool origins_is_standard(const char *module);

// Pushes the two tables. Modules whose names are false in `verdicts` are left out.
Origins origins_push(lua_State *L, const Table *verdicts, bool is_for_sandbox);

// Whether `require` would find a module that is not standard, in a new isolate that has this one's
// search paths. It does not load it. A C module counts even for the sandbox: no copy of it could be
// trusted to work, so it must fail to be found there.
bool origins_can_require(lua_State *L, const char *module, bool is_for_sandbox);

// The module's entry in `package.preload`, if that is a C function with no upvalues; or NULL.
lua_CFunction origins_opener(lua_State *L, const char *module);
