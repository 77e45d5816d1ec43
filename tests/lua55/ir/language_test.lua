-- What the compiler makes of the constructs that Lua 5.5 has added or changed.
local ir = require "support.ir"

-- A vararg table that is only indexed is never made. Called, the function reads the stack.
ir.of(function(...t) return t[1] + t.n end, 3, 4):calls_nothing().all:lacks("ALLOCATE", "HELPER")
ir.of(function(...t) local sum = 0 for i = 1, t.n do sum = sum + t[i] end return sum end, 1, 2, 3, 4)
  :calls_nothing().loop:has "LOAD":lacks("HELPER", "STORE")

-- Inlined, its count and its constant indexes fold, and any other index chooses among the arguments.
local function ends(...t) return t[1] * t[t.n] + t.n end
ir.of(function() return ends(5, 0, 7) + 1 end):has "STORE *, 39":lacks("MULTIPLY", "ALLOCATE", "HELPER")
local function pick(i, ...t) return t[i] end
ir.of(function(i, x) return pick(i, x, x + 1) + 1 end, 2, 3):calls_nothing():lacks("ALLOCATE", "HELPER", "STORE [slot4.*")

-- A real one costs a called function one helper, and `...` another.
ir.of(function(...t) t[1] = 0 return ... end, 3, 4):calls_nothing():has("VARARGS_PACK", "VARARGS_UNPACK")

-- Inlined, it is made as `{...}` is: in one piece, and not at all if its reads fold and nothing keeps it.
local function packed(...t) return t end
ir.of(function(x) return (packed(x, 2)) end, 3):count("ALLOCATE", 1):has 'shape{"n"}':lacks "HELPER"
ir.of(function(x) local t = packed(x) return t[1] * t.n end, 3):calls_nothing():lacks("ALLOCATE", "HELPER")
local function doubled(...t) t[1] = 2 * t[1] return ... end
ir.of(function(x) return doubled(x) + 1 end, 3):calls_nothing():lacks("ALLOCATE", "HELPER", "MOVE_VALUES")

-- A declared global is read as any other is, once for a whole loop. Its definition is one more guard.
factor = 3
ir.of(function(n) global factor; local sum = 0 for i = 1, n do sum = sum + i * factor end return sum end, 8)
  :calls_nothing().loop:has "MULTIPLY":lacks("LOAD", "GUARD")
ir.of(function(x) local _ENV = {} global a = x return a + 1 end, 3):calls_nothing():lacks("ALLOCATE", "HELPER")

-- A loop's variable is its index, so a count needs one phi, and its bounds checks are hoisted.
ir.of(function(n) local x = 1.5 for i = 1, n do x = x * x - i end return x end, 3).loop:count("PHI", 2)
local list = { 1, 2, 3, 4, 5, 6, 7, 8 }
ir.of(function(t) local sum = 0 for i = 1, #t do sum = sum + t[i] end return sum end, list)
  .fast:has "VECTOR_LOAD":lacks "GUARD"
ir.of(function(t) local sum = 0 for _, v in pairs(t) do sum = sum + v end return sum end, list)
  :calls_nothing().loop:has "NEXT":lacks "STORE"
