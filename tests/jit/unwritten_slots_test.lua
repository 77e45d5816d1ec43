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
  for _, number in ipairs {1, 2, 3, 4, -1} do table.insert(seen, (select(2, debug.getlocal(level, number)))) end
  expect.results(table.unpack(seen))(object, 7, false, "name", object)
end)(object, 7, false, "name", object, 7)

-- Assigning a source leaves its copies, and assigning a copy leaves its source.
completes(function() debug.setlocal(level_of(outer), 2, 8) end)(object, 7, false, "name", object, 8)
completes(function() debug.setlocal(level_of(inner), 2, 9) end)(object, 9, false, "name", object, 7)
completes(function() debug.setlocal(level_of(inner), 3, true) end)(object, 7, true, "name", object, 7)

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
