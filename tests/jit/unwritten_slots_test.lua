-- A call may leave slots of inlined frames unwritten. Whatever then looks at them finds their values.
local jit = require "support.jit"
local expect = require "support.expect"

-- `gsub` is an ordinary call, from which `action` runs.
local action = function() end
local function act() assert(pcall(action)) end
local function real_call() return (("x"):gsub(".", act)) end

local function inner(object, number, ...)
  local flag, name = false, "name"
  real_call()
  return object, number, flag, name, ...
end
local function middle(object, number) local a, b, c, d, e = inner(object, number, object) return a, b, c, d, e end
local function outer(object, number) local a, b, c, d, e = middle(object, number) return a, b, c, d, e, number end

local function level_of(subject)
  for level = 2, 20 do
    if debug.getinfo(level, "f").func == subject then return level - 1 end
  end
end

-- The numbers of inner's own variables. In 5.5 one for the vararg table comes before them.
local FLAG = expect.by_version(3, 4)
local NAME = FLAG + 1

local object = {}
local function run(now)
  action = now
  local results
  local growth = jit.counted(function() results = table.pack(select(2, assert(pcall(outer, object, 7)))) end)
  action = os.time
  return expect.results(table.unpack(results, 1, results.n)), growth["jit.frames_completed"]
end

local function completes(now)
  for _ = 1, 40 do run(os.time) end
  local check, completed_count = run(now)
  assert(completed_count > 0 or not jit.keeps_code or jit.forces_exits, "no slot was left unwritten")
  return check
end

jit.settle(run, os.time)
completes(function()
  local level, seen = level_of(inner), {}
  for _, number in ipairs {1, 2, FLAG, NAME, -1} do table.insert(seen, (select(2, debug.getlocal(level, number)))) end
  expect.results(table.unpack(seen))(object, 7, false, "name", object)
end)(object, 7, false, "name", object, 7)

-- Assigning a source leaves its copies, and assigning a copy leaves its source.
completes(function() debug.setlocal(level_of(outer), 2, 8) end)(object, 7, false, "name", object, 8)
completes(function() debug.setlocal(level_of(inner), 2, 9) end)(object, 9, false, "name", object, 7)
completes(function() debug.setlocal(level_of(inner), FLAG, true) end)(object, 7, true, "name", object, 7)

-- A hook sends the frames to the interpreter, or to other code.
completes(function() debug.sethook(function() debug.sethook() end, "l") collectgarbage() end)(
  object, 7, false, "name", object, 7)

do -- A stale value in an unwritten slot keeps nothing alive, on a suspended thread either.
  local weak = setmetatable({}, {__mode = "v"})
  local function wait(a, b, c) coroutine.yield() return a, b, c end
  local function litter(argument)
    do
      local first, second, third, fourth = {}, {}, {}, {}
      weak[1], weak[2], weak[3], weak[4] = first, second, third, fourth
      os.time()
    end
    local a, b, c = wait(argument, argument, argument)
    return a, b, c
  end
  jit.settle(function()
    local resume = coroutine.wrap(litter)
    resume(object)
    collectgarbage()
    assert(next(weak) == nil)
    expect.results(resume())(object, object, object)
  end)
end

-- `subject` gives 2 if its second argument has a closure assign that. Calling it through `pcall` keeps
-- its arguments from being constants.
local function check_both_ways(subject, unassigned)
  jit.settle(function()
    expect.results(pcall(subject, 7, false))(true, unassigned)
    expect.results(pcall(subject, 7, true))(true, 2)
  end)
end

-- A variable that only some paths have captured is written before a call, which may assign it.
do
  local function call(assign) xpcall(assign or os.time, error) end
  local function constant(captures)
    local value, assign = 1, nil
    if captures then assign = function() value = 2 end end
    call(assign)
    return value
  end
  local function copy(value, captures)
    local assign
    if captures then assign = function() value = 2 end end
    call(assign)
    return value
  end
  check_both_ways(function(_, captures) local result = constant(captures) return result end, 1)
  check_both_ways(function(number, captures) local result = copy(number, captures) return result end, 7)
end

-- A captured copy stops being one on just the path that assigns it, which may be in a deeper frame.
do
  local function first_way(assign, does) if does then assign() end return #object + 1 end
  local function second_way(assign, does) if does then does = 0 else assign() end return #object + 1 end
  local function first(value, does) first_way(function() value = 2 end, does) return value end
  local function second(value, does) second_way(function() value = 2 end, not does) return value end
  check_both_ways(function(number, does) local result = first(number, does) return result end, 7)
  check_both_ways(function(number, does) local result = second(number, does) return result end, 7)
end
