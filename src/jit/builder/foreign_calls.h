// Builds the plans (model/plans.h) of calls: of a C function, of a C type, of C data with a
// metatype, and of the functions of `apolune.ffi`.
#pragma once

#include "jit/builder/marshalling.h"
#include "model/builtins.h"

// For a callee that is C data. The path goes on with any other.
void build_foreign_call(const Context *c, const Call *call);

// Whether the instruction has a plan for this call of that built-in.
bool foreign_builtin_fits(const Context *c, Builtin builtin, const Call *call);

// The inline form of all those built-ins.
void inline_foreign(const Context *c, const DirectCall *direct);
