// The inline forms of the standard functions.
#pragma once

#include "jit/builder/builder.h"
#include "model/builtins.h"

bool builtin_fits(const Context *c, Builtin builtin, const Call *call);
void inline_builtin(const Context *c, Builtin builtin, const Call *call);
