-- What a program can see of the collector, in both of its modes.
local expect = require "support.expect"

local function weak_values(values) return setmetatable(values, { __mode = "v" }) end

local function check()
  do -- Old garbage goes in the end, though the heap does not grow.
    local keeper = { {} }
    local weak = weak_values { keeper[1] }
    collectgarbage()
    keeper[1] = nil
    for _ = 1, 1000000 do
      if next(weak) == nil then break end
      local _ = ("garbage"):rep(100)
    end
    assert(next(weak) == nil)
  end

  do -- A closure outlives the coroutine whose variable it captured, and does not keep it alive.
    local weak, readers = weak_values {}, {}
    for i = 1, 50 do
      weak[i] = coroutine.create(function()
        local value
        readers[i] = function() return value[1] end
        coroutine.yield()
        value = { i }
        coroutine.yield()
      end)
      readers[-i] = weak[i]
      coroutine.resume(readers[-i])
    end
    for i = 1, 50 do
      collectgarbage("step")
      coroutine.resume(readers[-i])
      readers[-i] = nil
    end
    collectgarbage()
    assert(next(weak) == nil)
    for i = 1, 50 do assert(readers[i]() == i) end
  end

  do -- A young value reaches an old, idle coroutine through an open upvalue.
    local set
    local get = coroutine.wrap(function()
      local value
      set = function(new) value = new end
      while true do coroutine.yield(value) end
    end)
    get()
    collectgarbage()
    set({ "young" })
    set = nil
    for _ = 1, 3 do collectgarbage("step") end
    assert(get()[1] == "young")
  end

  do -- A chain of ephemerons lives from its head, in whichever order it was made.
    for _, step in ipairs { 1, -1 } do
      local links, keys = setmetatable({}, { __mode = "k" }), {}
      for i = 0, 300 do keys[i] = {} end
      for i = step > 0 and 1 or 300, step > 0 and 300 or 1, step do links[keys[i - 1]] = keys[i] end
      keys = { keys[0] }
      collectgarbage()
      local length = 0
      for _ in pairs(links) do length = length + 1 end
      assert(length == 300)
      keys[1] = nil
      collectgarbage()
      assert(next(links) == nil)
    end
  end

  do -- A finalizer can set itself again, and sees its object whole.
    local calls, metatable = 0, {}
    function metatable.__gc(object)
      calls = calls + object.part[1]
      if calls < 3 then setmetatable(object, metatable) end
    end
    setmetatable({ part = { 1 } }, metatable)
    for _ = 1, 5 do collectgarbage() end
    assert(calls == 3)
  end

  do -- A long table that is sorted and shifted keeps its young items.
    local items = {}
    for i = 1, 300 do items[i] = ("%03d"):format(i * 7 % 300):rep(20) end
    collectgarbage()
    for round = 1, 40 do
      table.insert(items, round * 5, ("%03d"):format(round * 11 % 300):rep(20))
      table.sort(items)
      collectgarbage("step")
      table.remove(items, 1)
    end
    for _, item in ipairs(items) do assert(item == item:sub(1, 3):rep(20)) end
  end

  do -- Steps end a cycle, even when the collector is stopped, and leave it stopped.
    collectgarbage("stop")
    local collections = expect.counted("gc.minor", function()
      for _ = 1, 3000 do
        local _ = ("garbage"):rep(100)
      end
    end)
    assert(collections == 0 or expect.memory_is_refused)
    local before = collectgarbage("count")
    repeat until collectgarbage("step")
    repeat until collectgarbage("step")
    assert(collectgarbage("count") < before - 1000 or expect.memory_is_refused)
    assert(not collectgarbage("isrunning"))
    collectgarbage("restart")
  end
end

collectgarbage("incremental")
check()

do -- In this mode, a finalizer's call means that old garbage has gone too.
  local keeper = { {} }
  local weak, is_finalized = weak_values { keeper[1] }, false
  collectgarbage()
  keeper[1] = nil
  setmetatable({}, { __gc = function() is_finalized = true end })
  repeat
    local _ = ("garbage"):rep(100)
  until is_finalized
  assert(next(weak) == nil)
end

assert(collectgarbage("generational") == "incremental")
check()

if expect.by_version(true, false) then
  assert(collectgarbage("setpause", 160) == 200 and collectgarbage("setpause", 200) == 160)
  assert(collectgarbage("incremental", 0, 300) == "generational")
  assert(collectgarbage("setstepmul", 100) == 300)
else
  assert(collectgarbage("param", "pause", 160) == 250 and collectgarbage("param", "pause", 250) == 160)
  assert(collectgarbage "incremental" == "generational")
  assert(collectgarbage("param", "stepmul", 300) == 200 and collectgarbage("param", "stepmul", 200) == 300)
end

do -- The count does not notice a table becoming a type.
  local Class = {method = function() end}
  Class.__index = Class
  local object = setmetatable({}, Class)
  local stats = require("apolune").stats
  local inserts = stats()["types.l1_inserts"]
  collectgarbage()
  local before = collectgarbage "count"
  for _ = 1, 200 do
    object:method()
    os.clock() -- so that machine code looks it up each time
  end
  collectgarbage()
  assert(collectgarbage "count" - before < 0.1)
  assert(stats()["types.l1_inserts"] > inserts or expect.memory_is_refused)
end

do -- A generational step says true only when it has ended a major collection, which it does in time.
  local mode = collectgarbage "generational"
  local stats = require("apolune").stats
  collectgarbage()
  repeat
    local before = stats()["gc.major"]
    local has_ended = collectgarbage "step"
    assert(not has_ended or stats()["gc.major"] > before)
  until has_ended or expect.memory_is_refused -- emergency collections may end every one first
  collectgarbage(mode)
end
