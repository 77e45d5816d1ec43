-- Line, call and return hooks see the same from machine code as from the interpreter, whatever they
-- do meanwhile. A hook that also has a count of 1 is always interpreted, which gives the reference.
local apolune = require "apolune"
local tiers = require "tiers"

-- Under other options code may be late, or be taken away at any time.
for _ = 1, 10 do end
local is_eager = os.getenv "APOLUNE_OPTIONS" == "--jit=eager" and apolune.stats()["jit.compiled"] > 0

local SOURCE = [[
local proxy = setmetatable({}, {
  __index = function(_, key) return key end,
  __concat = function() return 1 end, __lt = rawequal, __close = function() end,
  __call = function(_, ...) return ... end })
local function absolute(...) return math.abs(...) end
local function count_down(n) if n > 0 then return count_down(n - 1) end end
local function step(limit, i) if i < limit then return i + 1 end end
local function three(first)
  return first, 2,
    3
end
return function(round)
  local sum, spare = 0, 1
  for _, item in ipairs { 1, round } do
    if proxy[item] > 2 then sum = sum + select(2, pcall(absolute, -item)) end
  end
  for _ in
    pairs { 4 }
  do end
  for i in step, round % 3, 0, proxy do sum = sum + (proxy .. i) end
  for _ = 1, 2 do end
  for x = 0.5, 1.5 do sum = sum + x * spare end
  local list = {
    three(round, "extra", "more")
  }
  sum = sum + select("#",
    proxy(three(1))
  ) + #list + (round > 6 and 0.5 or 1)
  local again = 2 goto skip ::back:: again = again - 1 ::skip:: if again > 0 then goto back end
  while proxy < {}
  do end
  count_down(round % 3)
  pcall(function() return round + nil end)
  local closed <close> = proxy
  return sum, spare
end]]

local function describe(value)
  return type(value) == "number" and ("%q"):format(value) or type(value)
end

-- All that the debug library shows of the hooked function, but for its temporaries.
local function describe_frame(event, line)
  local info = debug.getinfo(3, "Slntr")
  local words = { event, line or "-", info.what, info.currentline, info.name or "-", tostring(info.istailcall) }
  for number = info.ftransfer, info.ftransfer + info.ntransfer - 1 do
    words[#words + 1] = describe(select(2, debug.getlocal(3, number)))
  end
  for number = 1, math.huge do
    local name, value = debug.getlocal(3, number)
    if not name or name:find "temporary" then break end
    if name ~= "(for state)" then words[#words + 1] = name .. "=" .. describe(value) end
  end
  return table.concat(words, " ")
end

-- Returns the log of one call, and how many of its events came from machine code. `action` is called
-- from the hook, with the event's number and a function that changes the mask.
local function observe(work, round, mask, count, action)
  local log, announced_count = {}, 0
  local hook
  local function set_mask(new_mask) debug.sethook(new_mask and hook, new_mask, count) end
  function hook(event, line)
    if event == "count" then return end
    log[#log + 1] = describe_frame(event, line)
    if tiers.is_announced() then announced_count = announced_count + 1 end
    if action then action(#log, set_mask, event) end
  end
  local results = table.pack(coroutine.resume(coroutine.create(function()
    set_mask(mask)
    return pcall(work, round)
  end)))
  for i = 1, results.n do log[#log + 1] = describe(results[i]) end
  return table.concat(log, "\n"), announced_count, #log
end

local function compare(work, round, mask, action)
  local expected, wrongly_announced = observe(work, round, mask, 1, action)
  local actual, announced_count, event_count = observe(work, round, mask, 0, action)
  assert(wrongly_announced == 0)
  if actual ~= expected then error(("the interpreter gave\n%s\nand machine code\n%s"):format(expected, actual), 2) end
  return announced_count, event_count
end

local work = assert(load(SOURCE, "=work"))()
local stripped = load(string.dump(load(SOURCE), true))()

-- The stress modes are slow, and what they add does not depend on the number of cases.
local is_stressed = (os.getenv "APOLUNE_OPTIONS" or ""):find "stress"
local last_round, stride = is_stressed and 3 or 9, is_stressed and 47 or 5

for _, case in ipairs { { work, "crl" }, { work, "l" }, { work, "c" }, { work, "r" }, { stripped, "crl" } } do
  local announced_count, event_count
  for round = 1, last_round do announced_count, event_count = compare(case[1], round, case[2]) end
  -- The events of C functions come from the driver.
  assert(not is_eager or announced_count > event_count // 4)
end

-- Each of these is done at one event, for events all through the call.
local disturbances = {
  function() error "stop" end,
  function(set_mask) set_mask(nil) end,
  function(set_mask) set_mask "" end,
  function() collectgarbage() end,
  function() apolune.flush() end,
  -- The stack moves.
  function()
    local function deep(n) return n > 0 and deep(n - 1) + 1 or 0 end
    deep(300)
  end,
}
for first, disturb in ipairs(disturbances) do
  for moment = first, 130, stride * (first > 3 and 4 or 1) do
    compare(work, 8, "crl", function(number, set_mask)
      if number == moment then disturb(set_mask) end
    end)
  end
end

-- The hook goes on changing what it is told of.
for period = 1, is_stressed and 2 or 7 do
  compare(work, 8, "l", function(number, set_mask)
    if number % period == 0 then set_mask(({ "l", "c", "r", "crl" })[number // period % 4 + 1]) end
  end)
end

-- It assigns numbers, even those that the code has just set to constants or is about to return.
for moment = 1, 130, stride do
  compare(work, 8, "crl", function(number, _, event)
    if number < moment or number > moment + stride then return end
    local info = debug.getinfo(3, "r")
    for index = 1, 20 do
      local name, value = debug.getlocal(3, index)
      local is_result = event == "return" and index == info.ftransfer and info.ntransfer > 0
      if type(value) == "number" and (name == "sum" or name == "spare" or name == "first" or is_result) then
        debug.setlocal(3, index, value + 0.25)
      end
    end
  end)
end

-- A loop that is already running moves into machine code, and stays there under the hook.
do
  local line_count, announced_count = 0, 0
  debug.sethook(function()
    line_count = line_count + 1
    if tiers.is_announced() then announced_count = announced_count + 1 end
  end, "l")
  for _ = 1, 100 do end
  debug.sethook()
  assert(line_count == 101)
  assert(not is_eager or announced_count > 90)
end
