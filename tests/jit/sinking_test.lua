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
