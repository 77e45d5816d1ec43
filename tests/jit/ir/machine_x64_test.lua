-- Choices that show only in the machine code.
local ir = require "support.ir"

-- A guard compares a tag in memory, with no load of its own.
ir.of(function(x) return x + 1 end, 1).machine:has("cmp byte ptr *, 3", "jne *exit WRONG_TYPE"):lacks "movzx"

-- The listing names what the linker filled in.
ir.of(function(t) return math.sin(t.x) + 1 end, {x = 1.5})
  .machine:has('shape{"x"}', "builtin(MATH_SIN)", "call *helper(MATH_SIN)")
