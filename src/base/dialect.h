// Every way in which the versions of Lua differ. The tree is compiled once for each version, and
// the public headers on the include path say which. The rest of the VM asks for a property by its
// name here, and never for the version, so a further version is a further column.
//
// A property is a constant expression. Prefer `if` to `#if`, so that each build compiles both arms.
#pragma once

#include "lua.h"

// The columns, by LUA_VERSION_NUM and by name.
#define DIALECT_VERSIONS(X) X(504, "5.4") X(505, "5.5")

#if LUA_VERSION_NUM == 504
#define DIALECT(lua54, lua55) lua54
#elif LUA_VERSION_NUM == 505
#define DIALECT(lua54, lua55) lua55
#endif

// ---- Names ----

#define DIALECT_NAME DIALECT("5.4", "5.5")
// What follows "apolune" in the names of the commands and libraries.
#define DIALECT_SUFFIX DIALECT("", "5.5")

// ---- The language ----

// ---- Bytecode and binary chunks ----

// ---- The C API ----

// ---- The standard libraries and the command ----
