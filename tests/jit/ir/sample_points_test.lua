local ir = require "support.ir"

-- There is a point where each line and each function is left, and none with no profile.
local function scaled(n)
  local doubled = n * 2
  return doubled % 7
end
local function outer(n)
  return scaled(n + 1) + 1
end
ir.of(outer, 3).all:lacks "SAMPLE"
local code = ir.sampled(outer, 3)
code:calls_nothing():has_in_order("ADD", "SAMPLE", "SAMPLE", "MULTIPLY_HIGH", "SAMPLE", "ADD", "SAMPLE")
code.lowered:lacks "HELPER"
code.lowered.all:has "HELPER TAKE_SAMPLE"

-- Objects are still removed.
local function width(n)
  local point = { x = n }
  return point.x
end
ir.sampled(width, 3).all:has "SAMPLE":lacks "ALLOCATE"

-- A fast loop keeps its points, unless it is in vectors.
local items = {}
for i = 1, 100 do items[i] = i + 0.5 end
local function sum(t)
  local total = 0.0
  for i = 1, #t do
    total = total + t[i]
  end
  return total
end
ir.sampled(sum, items).fast:has "SAMPLE"
local function negate(t)
  for i = 1, #t do
    t[i] = -t[i]
  end
end
ir.sampled(negate, items).fast:has "VECTOR_STORE":lacks "SAMPLE"
