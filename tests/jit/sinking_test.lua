-- Objects that do not escape are not made, until an exit needs them.
local jit = require "support.jit"

local function removes(action)
  local removed = jit.counted(jit.settle, action)["jit.objects_removed"]
  assert(removed > 0 or not jit.is_eager, "no allocation was removed")
end

do -- Temporaries of inlined operators.
  local Vector = {}
  local function vector(x, y) return setmetatable({x = x, y = y}, Vector) end
  Vector.__add = function(a, b) return vector(a.x + b.x, a.y + b.y) end
  Vector.__mul = function(k, v) return vector(k * v.x, k * v.y) end
  removes(function()
    local position, speed = vector(0, 0), vector(1, 2)
    for _ = 1, 10 do position = position + 3 * speed end
    assert(position.x == 30 and position.y == 60)
  end)
end

do -- An exit makes the object with its fields, items, metatable and identity.
  local meta, log = {__index = {inherited = "yes"}}, {n = 0}
  local function probe(name, number)
    local record = setmetatable({1.5, name, name = name, number = 0}, meta)
    local alias = record
    record.number = 7
    log.n = log.n + 1
    local sum = number + 1
    if sum < 2 then return record, alias end
    return sum + record.number
  end
  removes(function() assert(probe("a", 1) == 9) end)
  jit.leaves(function()
    local record, alias = probe(("long"):rep(20), 0.5)
    assert(rawequal(record, alias) and getmetatable(record) == meta and record.inherited == "yes")
    assert(#record == 2 and record[1] == 1.5 and record[2] == ("long"):rep(20))
    assert(record.name == record[2] and record.number == 7)
    record.added, record[3] = true, 3
    collectgarbage()
    assert(record.added and #record == 3)
  end)
  assert(log.n == 41)
end

do -- A closure that is only called, and an exit from inside it.
  local offset = 1
  local function apply(action, value) return (action(value)) end
  local function shifted(value)
    return (apply(function(x)
      local sum = x + offset
      if sum < 2 then return debug.getinfo(1, "f").func end
      return sum
    end, value))
  end
  removes(function() assert(shifted(4) == 5) end)
  jit.leaves(function() assert(shifted(0.5)(6) == 7) end)
end

do -- One that is never called.
  local step = 2
  local function twice(x)
    local unused = function() return step end
    return x + x, unused ~= nil
  end
  removes(function() assert(twice(4) == 8) end)
end

do -- A loop whose objects are gone still drives the collector.
  local is_finalized
  -- It has a frame of its own, as an emergency collection keeps even the dead registers of `wait`.
  local function drop_object()
    setmetatable({}, {__gc = function() is_finalized = true end})
  end
  local function wait()
    is_finalized = false
    drop_object()
    repeat local _ = {} until is_finalized
  end
  local removed = jit.counted(wait)["jit.objects_removed"] + jit.counted(wait)["jit.objects_removed"]
  assert(removed > 0 or not jit.is_eager or os.getenv("APOLUNE_OPTIONS"):find "stress")
end

do -- They make no garbage of their own, and bring collections by their size.
  local function small(count) for _ = 1, count do local _ = {} end end
  local function large(count) for i = 1, count do local _ = {i, i, i, i, i, i, i, i, i, i, i, i, i, i, i, i} end end
  local function collections(litter) return jit.counted(litter, 200000)["gc.minor"] end
  if jit.is_eager and not os.getenv("APOLUNE_OPTIONS"):find "stress" then
    removes(function() small(4) large(4) end)
    collections(large)
    local few, many = collections(small), collections(large)
    assert(few > 0 and many > 2 * few and many < 8 * few, "the charge does not follow the size")
  end
end

do -- An object that is carried round a loop keeps what it holds alive, and an exit makes it.
  local function walk(steps, name)
    local place = {x = 0, name = name .. "!"}
    for i = 1, #steps do place = {x = place.x + steps[i], name = place.name} end
    return place
  end
  local steps = {}
  for i = 1, 3000 do steps[i] = 1 end
  local name = ("long"):rep(20)
  removes(function() assert(walk({1, 2, 3, 4}, name).x == 10) end)
  for _ = 1, 10 do
    local place = walk(steps, name)
    assert(place.x == 3000 and place.name == name .. "!")
  end
  steps[2000] = 0.5
  jit.leaves(function()
    local place = walk(steps, name)
    assert(place.x == 2999.5 and place.name == name .. "!")
  end)
end

do -- Two variables that may hold the same object still do.
  local function last_two(count, changes)
    local current = {n = 0}
    local previous = current
    for i = 1, count do
      previous = current
      if i % changes == 0 then current = {n = previous.n + 1} end
    end
    return previous, current
  end
  jit.settle(function()
    local previous, current = last_two(9, 2)
    assert(previous == current and current.n == 4)
    previous, current = last_two(8, 2)
    assert(previous ~= current and previous.n == 3 and current.n == 4)
  end)

  local function first_and_last(count, start)
    local first = {n = 0}
    local last = first
    for i = 1, count do
      if i > start then last = {n = last.n + 1} end
    end
    return first, last
  end
  jit.settle(function()
    local first, last = first_and_last(5, 9)
    assert(first == last)
    first, last = first_and_last(5, 2)
    assert(first.n == 0 and last.n == 3)
  end)
end

do -- An item of an object that is one of two sees a store by another name, whatever its type on each path.
  local function probe(has_text, holder, name)
    local list
    if has_text then list = {"text"} else list = {1} end
    holder.list = list
    holder[name][1] = 7
    return list[1]
  end
  local holder = {list = false, other = {0}}
  -- The arguments must not be constants, or inlining would leave only one path.
  local cases = {{false, "list", 7}, {true, "other", "text"}}
  jit.settle(function()
    for _, case in ipairs(cases) do assert(probe(case[1], holder, case[2]) == case[3]) end
  end)
end
