-- Upvalues are opened and closed in place where the builder knows their place in the thread's list.
local ir = require "support.ir"

local function adder(a, b)
  return function(x) return x + b + a end
end
ir.of(adder, 1, 2):count("ALLOCATE UPVALUE", 2):lacks "HELPER"

-- A second closure shares the upvalue of the first.
local function accessors(value)
  return function() return value end,
         function(new) value = new end
end
ir.of(accessors, 1):count("ALLOCATE UPVALUE", 1):lacks "HELPER"

-- A variable below one that is captured already goes further down the list.
local function descending(a, b)
  return function() return b end,
         function() return a end
end
ir.of(descending, 1, 2):count("ALLOCATE UPVALUE", 1):has("HELPER OPEN_UPVALUE", "HELPER CLOSE_UPVALUES")

-- After a real call the builder no longer has the upvalue.
local function calling(a)
  local function get() return a end
  os.clock()
  return get
end
ir.of(calling, 1):has("ALLOCATE UPVALUE", "HELPER CLOSE_UPVALUES"):lacks "HELPER OPEN_UPVALUE"

-- An inlined closure takes the variable from its owner.
local function scaling(x)
  local factor = x + 1
  local function scale(y) return y * factor end
  return scale(3) + 1
end
ir.of(scaling, 2):calls_nothing():lacks("LOAD *Upvalue.location", "LOAD *Upvalue.content")
