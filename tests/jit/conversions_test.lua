-- Floats mean the same in compiled code on every processor. For a NaN or a float of 2^63 or more,
-- x86-64's conversion gives the least integer and arm64's gives 0 or the nearest one. So compiled
-- code must leave before it converts any such.
local jit = require "support.jit"

local nan, infinity = 0 / 0, math.huge
local largest = 0x1.fffffffffffffp62  -- the last float below 2^63
local fails = {}

local function outcome(action, value)
  local has_worked, result = pcall(action, value)
  return has_worked and result or fails
end

local serial = 0
local function compiled(source)
  -- The comment makes it a script of its own, which has met only ordinary floats.
  serial = serial + 1
  local action = load(("local x = ... %s -- %d"):format(source, serial))
  jit.settle(outcome, action, 2.0)
  return action
end

local function check(action, value, expected)
  local actual = outcome(action, value)
  assert(actual == expected and math.type(actual) == math.type(expected), ("wrong for %a"):format(value))
end

local iterations = "local n = 0 for _ = math.maxinteger - 2, x do n = n + 1 end return n"
for source, cases in pairs {
  ["return x | 0"] = {{nan, fails}, {infinity, fails}, {-infinity, fails}, {0x1p63, fails}, {1e300, fails},
                      {-0x1p63, math.mininteger}, {-0x1.0000000000001p63, fails}},
  ["return (math.floor(x))"] = {{infinity, infinity}, {-infinity, -infinity}, {0x1p63, 0x1p63},
                                {-0x1p63, math.mininteger}, {-0x1p64, -0x1p64}},
  ["return (math.ceil(x))"] = {{infinity, infinity}, {0x1p63, 0x1p63}, {-0x1p63, math.mininteger}, {-1e300, -1e300}},
  ["return (math.floor(x) ~= math.floor(x)) and 1 or 0"] = {{nan, 1}},
  [iterations] = {{infinity, 3}, {0x1p63, 3}, {-infinity, 0}, {-0x1p64, 0}, {nan, 0}},
} do
  for _, case in ipairs(cases) do jit.leaves(check, compiled(source), case[1], case[2]) end
end

-- The floats next to those are converted in place.
local actions = {compiled "return x | 0", compiled "return (math.floor(x))", compiled "return (math.ceil(x))"}
jit.stays(function()
  for _, action in ipairs(actions) do
    check(action, largest, math.maxinteger - 1023)
    check(action, -largest, math.mininteger + 1024)
    check(action, -0.0, 0)
  end
end)

-- The product is 1 - 2^-54, which rounds to 1. A fused instruction would not round it.
local function multiply_add(a, b, c) return a * b + c, c - -a * b, a * b - -c end
local factors = {1 + 0x1p-27, 1 - 0x1p-27, -1.0}
jit.stays(function()
  local sum, by_subtraction, by_negation = multiply_add(factors[1], factors[2], factors[3])
  assert(sum == 0 and by_subtraction == 0 and by_negation == 0)
end)
