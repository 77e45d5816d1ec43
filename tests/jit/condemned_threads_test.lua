-- A script's machine code is freed as soon as marking ends, while a coroutine that waits in that code may go unswept
-- for any time. Whatever sends waiting frames to the interpreter must pass such a coroutine over.
local apolune = require "apolune"
local jit = require "support.jit"

-- A text this long is not kept in the cache once it is unused.
local PADDING = (" "):rep(1 << 20)

local function waiting_coroutine(number)
  local resume = coroutine.wrap(assert(load([[
    local function inner(a, b) coroutine.yield(a) return a + b end
    local function middle(x) local k = 5 return inner(x, k) + k end
    for i = 1, math.maxinteger do middle(i) end --]] .. number .. PADDING)))
  for _ = 1, 20 do resume() end
  return resume
end

local COUNT = 6
local function abandon_coroutines()
  for number = 1, COUNT do waiting_coroutine(number) end
end

-- Each of those coroutines has a frame that must be completed from its code's tables. Returns how many were.
local function switch_code()
  local before = apolune.stats()["jit.frames_completed"]
  assert(apolune.startprofile())
  assert(apolune.stopprofile())
  return apolune.stats()["jit.frames_completed"] - before
end
local is_counted = jit.keeps_code and not jit.forces_exits

collectgarbage "incremental"
if _VERSION == "Lua 5.4" then collectgarbage("incremental", 100, 100, 1) else collectgarbage("param", "stepsize", 1) end
collectgarbage()
collectgarbage "stop"
abandon_coroutines()
assert(switch_code() >= COUNT or not is_counted)
abandon_coroutines()
local living = waiting_coroutine(0)

-- The sweep begins with the newest pages, and these keep it from reaching the coroutines at once.
local ballast, witness = {}, setmetatable({}, { __mode = "v" })
for i = 1, 20000 do ballast[i] = {} end
local function add_witness() witness[1] = {} end
add_witness()
local has_ended
repeat has_ended = collectgarbage("step", 0) until not witness[1]

local completed_count = switch_code()
assert(not is_counted or not has_ended and completed_count == 0, completed_count)
assert(living() == 21 and #ballast == 20000)
