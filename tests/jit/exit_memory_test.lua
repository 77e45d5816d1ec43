-- An exit that makes removed objects may have to collect, or find no memory at all. Only eager mode
-- is sure to reach such exits, and it runs this file again with allocations failing.
local jit = require "support.jit"
local stats = require("apolune").stats

local function call(...) return select(2, assert(pcall(...))) end
local function churn()
  local kept = {}
  for i = 1, 50 do kept[i] = function() return i, {} end end
  return kept
end

-- `probe` is warmed with 1, and leaves when it is given 0.5.
local function collects_in_exit(probe)
  jit.settle(probe, 1)
  local before = stats()["gc.emergency_in_exit"]
  probe(0.5)
  assert(stats()["gc.emergency_in_exit"] > before, "the exit did not collect")
end

-- The cache lets go of a script with its top level, so only the result keeps this one alive.
local function run_uncached(text, argument)
  local result = load(text)(argument)
  collectgarbage()
  require("apolune").flush()
  return result
end

local function with_collections()
  -- Refusals that come by chance are rarer in a large heap. One would make another exit come first.
  _G.ballast = ("x"):rep(1 << 22)

  do -- Upvalues that only the closure refers to: captured and closed, or handed down.
    local function constant(value) return function() return value end end
    local function outer(value) return function() return function() return value end end end
    local function captured(n)
      local get = constant(("long"):rep(20))
      local sum = n + 1
      if sum < 2 then churn() end
      return get()
    end
    local function inherited(holder, n)
      local get = holder.make()
      holder.make = false
      local sum = n + 1
      if sum < 2 then churn() end
      return get()
    end
    collects_in_exit(function(n) assert(call(captured, n) == ("long"):rep(20)) end)
    collects_in_exit(function(n) assert(call(inherited, {make = outer {42}}, n)[1] == 42) end)
  end

  do -- Values and a metatable that only the tables refer to, in several objects of one exit.
    local function take(holder, n)
      local first = setmetatable({holder.item, field = holder.field}, holder.metatable)
      local second = {field = holder.other}
      holder.item, holder.field, holder.metatable, holder.other = false, false, false, false
      local sum = n + 1
      if sum < 2 then
        churn()
        return first[1][1] + first.field[1] + first.inherited + second.field[1]
      end
      return 10
    end
    collects_in_exit(function(n)
      assert(call(take, {item = {1}, field = {2}, metatable = {__index = {inherited = 3}}, other = {4}}, n) == 10)
    end)
  end

  do -- The script of a closure whose maker is garbage.
    local maker = run_uncached("local value = ... return function() return function() return value end end", 7)
    local function use(holder, n)
      local get = holder.make()
      holder.make = false
      local sum = n + 1
      if sum < 2 then collectgarbage() end
      return get()
    end
    collects_in_exit(function(n)
      local holder = {make = maker}
      if n < 1 then maker = nil end
      assert(call(use, holder, n) == 7)
    end)
  end

  do -- The code itself, after a tail call has replaced the only closure of its script.
    local calls = 0
    local function finish(record, n)
      calls = calls + 1  -- so that the exit cannot go back to before the table
      local sum = n + 1
      if sum < 2 then collectgarbage() end
      return record.value
    end
    local start = run_uncached("local finish = ... return function(n) return finish({value = 7}, n) end", finish)
    local function surrender(n)
      local last = start
      if n < 1 then start = nil end
      return last, n
    end
    collects_in_exit(function(n) assert(select(2, pcall(surrender(n))) == 7) end)
  end
end

-- The exit is in an inlined closure that was removed too. It makes three objects, of three sizes, and
-- more memory is free at each try.
local function without_memory()
  local text = [[
    local calls = 0
    local function apply(action, ...) return (action(...)) end
    return function(n)
      local first, second = {n, n, n}, {n, n, n, n, n, n, n}
      return (apply(function(x) calls = calls + 1 return x + 1 end, n)) + #first + #second
    end -- ]]
  local makers = {
    function() return {0, 0, 0} end, function() return {0, 0, 0, 0, 0, 0, 0} end,
    function() return function() return text end end,
  }
  local threads, filler, spares, outcomes = {}, {}, {}, {false, false, false, false}
  for i = 1, #makers + 1 do
    local probe = load(text .. i)()
    jit.settle(call, probe, 1)
    threads[i] = coroutine.create(function() coroutine.yield(call(probe, 1)) return (probe(0.5)) end)
    coroutine.resume(threads[i])
    spares[i] = makers[i] and {makers[i](), makers[i](), makers[i]()}
  end
  for i = 1, 20000 do filler[i] = false end
  local before, count = stats()["gc.emergency_in_exit"], 0
  local function fill(make) while true do filler[count + 1] = make() count = count + 1 end end
  -- Many collections would age the code out.
  collectgarbage "stop"
  for i = 1, #makers do pcall(fill, makers[i]) end
  for i = 1, #threads do
    outcomes[i] = select(2, coroutine.resume(threads[i]))
    spares[i] = nil
  end
  filler = nil
  -- The third may find a cell for its closure in a page that the spares have left.
  local refusal = "not enough memory: memory limit reached"
  assert(outcomes[1] == refusal and outcomes[2] == refusal and outcomes[4] == 11.5)
  assert(outcomes[3] == refusal or outcomes[3] == 11.5)
  assert(stats()["gc.emergency_in_exit"] >= before + #threads and #spares == 0, "an exit did not collect")
  for _, thread in ipairs(threads) do
    for level = 0, 5 do
      for index = 1, debug.getinfo(thread, level, "nSlf") and 30 or 0 do
        assert(type((select(2, debug.getlocal(thread, level, index)))))
      end
    end
    assert(debug.traceback(thread):find "stack traceback")
    coroutine.close(thread)
  end
end

local parts = {
  collections = {with_collections, "--stress=allocation"},
  overwriting = {with_collections, "--stress=allocation,gc"},
  exhaustion = {without_memory, "--memory-limit=1M"},
}
if arg[1] then return parts[arg[1]][1]() end
if not jit.is_eager or os.getenv("APOLUNE_OPTIONS"):find "stress" then return end
-- The parts compile for themselves. A compile server could offer one of them the code that another
-- has asked for after its exits, and that code has no reason to leave.
for name, part in pairs(parts) do
  local command = ("'%s' %s '%s' %s"):format(os.getenv "APOLUNE", part[2], arg[0], name)
  assert(os.execute("APOLUNE_OPTIONS=--jit=eager " .. command), name)
end
