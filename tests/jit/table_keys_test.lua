-- Guards that several shapes share, stores into slots that hold nil, and floats as keys.
local apolune = require "apolune"
local jit = require "support.jit"

-- Through `pcall`, so that the function under test is compiled by itself.
local function call(...) return select(2, assert(pcall(...))) end

-- ---- One guard for the shapes that have a name in the same slot ----

local function records()
  return {{x = 1, y = 2}, {x = 1, y = 2, a = 0}, {x = 1, y = 2, b = 0}, {x = 1, y = 2, a = 0, b = 0},
          {x = 1, y = 2, c = 0}, {w = 0, y = 2}, {w = 0, y = 2, x = 1}}
end

do
  local function get(record) return record.y end
  local function set(record, value) record.y = value end
  local list = records()
  jit.stays(function()
    for i = 1, #list do call(set, list[i], i) assert(call(get, list[i]) == i) end
  end)
  -- A shape that is new to the site passes too.
  local unseen = {x = 1, y = 2, unseen = true}
  local growth = jit.counted(function() pcall(set, unseen, 5) pcall(get, unseen) end)
  assert(unseen.y == 5 and (growth["jit.deopts"] == 0 or not jit.keeps_code or jit.forces_exits))

  for _, other in ipairs {{y = 1}, {y = 1, x = 2}, {a = 1, b = 2, y = 1}, {[true] = 0, y = 1}} do
    assert(call(get, other) == 1)
    call(set, other, 9)
    assert(other.y == 9 and other.x ~= 9 and other.b ~= 9)
  end
  assert(call(get, {}) == nil and call(get, {x = 1}) == nil and call(get, {x = 1, z = 2}) == nil)
end

do -- A store that passes the guard reaches neither a read-only table nor a class unnoticed.
  local frozen = apolune.publish("record", {x = 1, y = 2})
  local class = {x = 1, y = 2}
  local object = setmetatable({}, {__index = class})
  for _ = 1, 100 do assert(object.y == 2) end
  for _, target in ipairs {frozen, class} do
    local set = load("return function(record, value) record.y = value end --" .. tostring(target))()
    jit.settle(function() for _, record in ipairs(records()) do call(set, record, 3) end end)
    assert(pcall(set, target, 4) == (target == class))
  end
  assert(frozen.y == 2 and object.y == 4)
end

-- ---- Slots that hold nil ----

for _, key in ipairs {"name", "made " .. 1, 1000, -1, {}, print} do
  local set = load("return function(t, k, v) t[k] = v end --" .. tostring(key))()
  local t = {[true] = true}
  jit.stays(function()
    call(set, t, key, true)
    assert(t[key])
    call(set, t, key, nil)
  end)
  -- Filling one is adding a key, as far as __newindex is concerned.
  local is_called = false
  setmetatable(t, {__newindex = function() is_called = true end})
  call(set, t, key, true)
  assert(is_called and t[key] == nil)
end

do -- A key that only the table refers to survives, though it had no value at the last collection.
  local t, count = {}, 200
  local function set(key, value) t[key] = value end
  local keys = {}
  for i = 1, count do keys[i] = i % 2 == 0 and {i} or "key " .. i end
  for _ = 1, 5 do
    for i = 1, count do call(set, keys[i], i) end
    for i = 1, count do call(set, keys[i], nil) end
    collectgarbage "step"
  end
  for i = 1, count do
    call(set, table.remove(keys), count + 1 - i)
    collectgarbage "step"
  end
  collectgarbage()
  for key, value in pairs(t) do
    count = count - 1
    assert(key == "key " .. value or key[1] == value)
  end
  assert(count == 0)
end

do -- A traversal finds a value that has come back to a run of slots which it had learned to skip.
  local t, count = {}, 4096
  local function set(key, value) t[key] = value end
  jit.settle(function() call(set, -1, true) call(set, -1, nil) end)
  for i = 1, count do t[-i] = true end
  local growth = jit.counted(function() while next(t) do t[next(t)] = nil end end)
  assert(growth["tables.mapped"] > 0)
  call(set, -count // 2, true)
  assert(next(t) == -count // 2)
end

-- ---- Floats ----

do
  local function get(t, key) return t[key] end
  local function set(t, key, value) t[key] = value end
  local t = {10, 20, 30, [0] = 0, [1000] = 1}
  jit.stays(function()
    call(set, t, 2.0, 21)
    call(set, t, 1000.0, 2)
    assert(call(get, t, 2.0) == 21 and call(get, t, 1000.0) == 2 and call(get, t, -0.0) == 0)
  end)
  for _, key in ipairs {2.5, 1e300, math.huge, 2.0 ^ 63, -2.0 ^ 63, 2.0 ^ 53, 4.0, 2, "2"} do
    local same = math.type(key) and math.tointeger(key) or key
    call(set, t, key, key)
    assert(call(get, t, key) == key and rawget(t, same) == key)
  end
  for key in pairs(t) do assert(math.type(key) ~= "float" or not math.tointeger(key)) end
  assert(call(get, t, 0 / 0) == nil and not pcall(set, t, 0 / 0, 1))

  -- A metamethod is given the key as the program wrote it.
  local types = {}
  local proxy = setmetatable({}, {__index = function(_, key) return math.type(key) end,
                                  __newindex = function(_, key) types[math.type(key)] = true end})
  for _ = 1, 200 do
    assert(call(get, proxy, 1.0) == "float")
    call(set, proxy, 1.0, true)
  end
  assert(types.float and not types.integer)
end
