-- Objects that do not escape are not allocated. ../sinking_test.lua checks what exits make of them.
local ir = require "support.ir"

-- A record and an array that are only read. All that is left is a charge to the collector.
ir.of(function(x) local p = {x = x, y = 2} return p.x + p.y end, 1)
  :count("CHARGE", 1):lacks("ALLOCATE", "cell.payload", "exit HELPER_FAILED")
ir.of(function(x) local box = {x} return box[1] + 1 end, 1):lacks "ALLOCATE"

-- Objects in one block share a charge.
ir.of(function(x) local a, b = {x}, {x} return a[1] + b[1] end, 1):count("CHARGE", 1):lacks "ALLOCATE"

-- One that is returned, stored or passed on is made.
ir.of(function(x) return {x = x} end, 1):has "ALLOCATE"
ir.of(function(t) t.last = {} end, {last = {}}):has "ALLOCATE"
ir.of(function() return (next {}) end):has "ALLOCATE"

-- One that only an exit needs is made by that exit.
local log = {n = 0}
ir.of(function(x, y) local p = {x = x} log.n = log.n + 1 return y + 1 + p.x end, 1, 2)
  :has "GUARD *a new TABLE":lacks "ALLOCATE"

-- The temporaries of inlined operators, with their metatables, in a loop.
local Vector = {}
local function vector(x, y) return setmetatable({x = x, y = y}, Vector) end
Vector.__add = function(a, b) return vector(a.x + b.x, a.y + b.y) end
ir.of(function(a, n)
  local sum = 0
  for i = 1, n do sum = sum + (a + vector(i, i)).y end
  return sum
end, vector(1, 2), 8).loop:has "CHARGE":lacks "ALLOCATE":calls_nothing()

-- A closure that is only called.
local function apply(action, x) return (action(x)) end
ir.of(function(x)
  return (apply(function(y) return y * y end, x))
end, 3):has "MULTIPLY":lacks "ALLOCATE":calls_nothing()
