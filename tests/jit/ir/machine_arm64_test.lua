-- Choices that show only in the machine code. An emulator on x86-64 keeps accesses in order, so
-- only these checks would show that an acquire or a release had been lost.
local ir = require "support.ir"

-- A lookup cache and the atom id of its entry are loaded with acquire, before the entry's value.
local class = {inherited = 1}
ir.of(function(t) return t.inherited end, setmetatable({}, {__index = class}))
  .machine:has_in_order("ldar x*", 'hash("inherited")', "ldar w*", 'atom_id("inherited")')

-- So is a function's entry, in a call and in a tail call.
local function depth(n) return n > 0 and depth(n - 1) + 1 or 0 end
ir.of(depth, 20).machine:has_in_order("ldar w*", "br x16", "adr xzr")

local function count_down(n) if n > 0 then return count_down(n - 1) end end
ir.of(count_down, 20).machine:has "ldar w*"

-- Reading stops with a release.
ir.of(function(f, t) f(t.x) end, os.getenv, {x = "HOME"}).machine:has_in_order("stlrb wzr", "routine(CALL_C)")

-- An isolate's own data needs neither.
ir.of(function(t) t.x = t.y end, {x = 1, y = {}}).machine:lacks("ldar", "stlr", "stlrb")

-- The listing names what the linker filled in.
ir.of(function(t) return math.sin(t.x) + 1 end, {x = 1.5})
  .machine:has('shape{"x"}', "builtin(MATH_SIN)", "bl *helper(MATH_SIN)", "b.ne *exit WRONG_TYPE")

-- A multiplication and an addition of floats stay two instructions.
ir.of(function(a, b, c) return a * b + c end, 1.5, 2.5, 3.5).machine:has_in_order("fmul", "fadd"):lacks "fmadd"

-- Of integers they may be one, and a shift is part of the instruction that uses it.
ir.of(function(a, b, c) return a + b + c - b * c end, 1, 2, 3).machine:has "msub":lacks "mul"
ir.of(function(a, b) return a + b ~ b >> 7 end, 1, 2).machine:has "eor *lsr #7"

-- A table's shape and slots are loaded together, and an entry's address is computed once.
ir.of(function(t) return t.x end, {x = 1.5}).machine:has_in_order("ldp x16", 'shape{"x"}', "cmp x16")
ir.of(function(t) return t.inherited end, setmetatable({}, {__index = class})).machine:has "ldar w*":lacks "ldar w*x16"

-- Two tags are stored from registers of their own, and a return tests one bit of its link.
ir.of(function(n, t) return n + 1, t.x end, 1, {x = {}}).machine:has_in_order("st*b w27", "st*b w28", "tbz")

-- A loop over floats works on two at once.
local function scale(t) for i = 1, #t do t[i] = t[i] * -1.0 end end
local items = {}
for i = 1, 100 do items[i] = 0.5 end
ir.of(scale, items).machine:has "fmul v*.2d"
