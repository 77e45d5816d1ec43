// Getting and setting a metatable, as `getmetatable` and `setmetatable` do. Each is an
// inline form (builtins.h).
#pragma once

#include "jit/builder/marshalling.h"

void inline_getmetatable(const Context *c, const DirectCall *direct);
void inline_setmetatable(const Context *c, const DirectCall *direct);
