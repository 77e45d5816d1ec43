-- Choices that show only in the machine code.
local ir = require "support.ir"

-- A guard compares a tag in memory, with no load of its own.
ir.of(function(x) return x + 1 end, 1).machine:has("cmp byte ptr *, 3", "jne *exit WRONG_TYPE"):lacks "movzx"

-- The listing names what the linker filled in.
ir.of(function(t) return math.sin(t.x) + 1 end, {x = 1.5})
  .machine:has('shape{"x"}', "builtin(MATH_SIN)", "call *helper(MATH_SIN)")

-- The account of removed objects is a load, an addition, a store and a branch, and two instructions.
ir.of(function(x) local point = {x = x} return point.x end, 1).machine:has "add dword ptr [r14 *], -*":lacks "movsxd"

-- Paying a count hook's countdown is one instruction.
ir.counting(function(x) return ((x * 3 + 2) * x + 5) * x + 7 end, 2).machine:has "add dword ptr *, -7"

-- A probe of a lookup cache has the atom's hash and id in its instructions.
local class = {inherited = 1}
ir.of(function(t) return t.inherited end, setmetatable({}, {__index = class}))
  .machine:has('and e*hash("inherited")', 'cmp dword ptr *atom_id("inherited")')

-- A multiplication and an addition stay two instructions.
ir.of(function(a, b, c) return a * b + c end, 1.5, 2.5, 3.5).machine:has_in_order("mulsd", "addsd")
