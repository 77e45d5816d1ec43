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

-- An object that goes round a loop is carried as its fields, and made once when the loop ends.
local walk = ir.of(function(step, n)
  local place = vector(0, 0)
  for _ = 1, n do place = place + step end
  return place
end, vector(1, 2), 8)
walk.loop:has "POLL *a new TABLE":lacks("ALLOCATE", "Table.shape", "cell.payload")
walk.outside:has "ALLOCATE"

-- One of two, where paths meet.
ir.of(function(x, flags)
  local p
  flags.turn = not flags.turn
  if flags.turn then p = {x = x + 1, y = 1} else p = {x = 2, y = x * 3} end
  return p.x + p.y
end, 1, {turn = true}):lacks "ALLOCATE"

-- One that stays the same through a loop.
ir.of(function(x, n)
  local p, sum = {x = x}, 0
  for i = 1, n do sum = sum + p.x * i end
  return sum
end, 1, 8):lacks "ALLOCATE"
