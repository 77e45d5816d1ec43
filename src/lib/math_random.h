// Each isolate's pseudo-random numbers. A seed gives the sequence that it gives on PUC Lua 5.4.
#pragma once

#include "model/isolate.h"

int math_randomseed(lua_State *L);

// Seeds from the clock and the isolate's address, and leaves the seed that it chose.
void random_seed_afresh(Isolate *isolate, int64_t seed[static 2]);
