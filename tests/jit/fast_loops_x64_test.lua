-- Fast loops do run, which shows in how few instructions they take for each item.
local jit = require "support.jit"
local expect = require "support.expect"

-- A sanitizer's own code cannot take a signal at any instruction.
if not jit.keeps_code or jit.forces_exits or os.getenv "APOLUNE_SANITIZE" ~= "" then return end
local steps = require "steps_x64"

local function filled(length)
  local items = {}
  for i = 1, length do items[i] = 0.5 end
  return items
end

-- The difference between two lengths leaves out what a call costs. Stepping is slow, so they are small.
local a, b = filled(420), filled(420)
local function steps_per_item(loop, ...)
  for _ = 1, 5 do loop(420, ...) end
  return (steps.count(loop, 420, ...) - steps.count(loop, 20, ...)) / 400
end

local function add(n, t, u, k) for i = 1, n - 1 do t[i + k] = t[i + k] + 0.0 * u[i] end end
local function sum(n, t) local total = 0.0 for i = 1, n do total = total + t[i] end return total end

local is_baseline = os.getenv "APOLUNE_OPTIONS":find "baseline"
local has_avx2 = not is_baseline and io.open "/proc/cpuinfo":read "a":find " avx2 "
assert(steps_per_item(add, a, b, 0) < (has_avx2 and 4 or 6.5))
assert(steps_per_item(add, a, a, 0) < 6.5, "an array may be its own source")
assert(steps_per_item(add, a, a, 1) > 12, "but with an overlap the original loop runs")
assert(steps_per_item(sum, a) < 4)

-- Only AVX2 has these registers. It takes Capstone to name them.
if os.getenv "APOLUNE_HAS_CAPSTONE" == "1" then
  local listing = expect.output("local t = {} for i = 1, 99 do t[i] = 0.5 end for i = 1, #t do t[i] = -t[i] end",
    nil, ("APOLUNE_OPTIONS='%s --dump=code'"):format(os.getenv "APOLUNE_OPTIONS"))
  assert(listing:find "movupd" and not listing:find "ymm" == not has_avx2)
end

if not is_baseline then
  local prefix = "APOLUNE_OPTIONS='--jit=eager --processor=baseline'"
  expect.results(expect.output(("dofile %q"):format(arg[0]), nil, prefix))("")
end
