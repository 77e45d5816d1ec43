-- A sample is charged to the same stack and line in every tier, whatever has been inlined. Large allocations are
-- always sampled, so they make samples come at known places.
local apolune = require "apolune"
local expect = require "support.expect"
local jit = require "support.jit"

local SIZE, ROUNDS = 128 << 10, 12

local subject = assert(load([[
local large = ...
-- The test knows these functions by their lines.
local function leaf(s)
  local text = "y" .. s
  return #text
end
local function middle(s) return leaf(s) + 1 end
local function replaced(s) return leaf(s) end
local function above_tail(s) return replaced(s) + 1 end
local function varying(...) return leaf(...) + 1 end
local object = setmetatable({}, { __index = function(_, s) return leaf(s) + 1 end })
local function two_lines(s)
  local first = "y" .. s
  local second = "y" .. s .. s .. s
  return #first + #second
end
local function once(s)
  return middle(s) + above_tail(s) + varying(s) + object[s] + select(2, pcall(middle, s)) + two_lines(s)
end
local function by_tail(s) return middle(s) end
return function(is_large)
  local s = is_large and large or "x"
  local sum = once(s) + select(2, pcall(by_tail, s))
  return sum
end
]], "=subject"))(("x"):rep(SIZE))

-- The weights of the stacks from the subject's own function inward, as lists of the lines where functions start.
local function weights_in(stacks)
  local weights = {}
  for frames, weight in stacks:gmatch "([^\n]*) (%d+)\n" do
    local lines = {}
    for line in frames:gmatch "subject:(%d+)" do lines[#lines + 1] = line end
    local key = table.concat(lines, " ")
    weights[key] = (weights[key] or 0) + tonumber(weight)
  end
  return weights
end

local function profile_of(warming_count)
  assert(apolune.startprofile "allocations")
  for _ = 1, warming_count do subject(false) end
  for _ = 1, ROUNDS do subject(true) end
  return assert(apolune.stopprofile())
end

local function check(stacks, summary)
  local weights = weights_in(stacks)
  -- Marks are at most 64 kB apart, and each stands for 32 kB.
  for key, count in pairs {
    ["21 17 7 3"] = 2, ["21 17 9 3"] = 1, ["21 17 10 3"] = 1, ["21 17 11 3"] = 1, ["21 17 12"] = 4, ["21 7 3"] = 1,
  } do
    assert((weights[key] or 0) >= count * ROUNDS * SIZE // 2, key .. " is missing from\n" .. stacks)
  end
  assert(stacks:find ";once subject:17;middle subject:7;leaf subject:3", stacks)
  local lines = {}
  for line in summary:match "line\n.*":gmatch "subject:(%d+) in [%a_]+" do lines[#lines + 1] = line end
  assert(table.concat(lines, " ", 1, 3) == "4 14 13", summary)
  assert(summary:find "^profile: %d+ bytes allocated\n", summary)
end

-- The code is compiled before the profile starts.
for _ = 1, 50 do subject(false) end
local stacks, summary = profile_of(50)
check(stacks, summary)
check(profile_of(0))

-- Each kind of code is kept for the next time that it is wanted.
if jit.keeps_code and not jit.forces_exits then
  -- These were taken at sample points, since the functions have no other poll.
  assert(tonumber(summary:match "([%d.]+)%% +[%d.]+%%  leaf subject:3") > 40, summary)
  local interprets = require("tiers").interprets
  local function run() subject(false) end
  jit.stays(run)
  assert(apolune.startprofile "allocations")
  jit.stays(run)
  assert(apolune.stopprofile())
  assert(not interprets(run))
  assert(apolune.startprofile "allocations")
  assert(not interprets(run))
  assert(apolune.stopprofile())
end

assert(apolune.startprofile())
assert(select(2, apolune.startprofile "cpu") == "a profile is running already")
assert(apolune.stopprofile())
assert(select(2, apolune.stopprofile()) == "no profile is running")
expect.error("invalid option 'heap'", apolune.startprofile, "heap")
