-- Guesses about where a key is: the one shape that `t[k]` has met, used where inlining makes the key
-- a constant, and the one slot that a metamethod has been in. Each is first right and then wrong.
local jit = require "support.jit"
local expect = require "support.expect"

-- Each case needs sites of its own, so its accessors are loaded anew under another name.
local count = 0
local function new_accessors()
  count = count + 1
  return assert(load([[
    local function get(t, key) return t[key] end
    local function set(t, key, value) t[key] = value end
    return function(t) return get(t, "x"), get(t, "z") end, function(t, value) set(t, "y", value) end
  ]], "=accessors " .. count))()
end

local computed = {__index = function(_, key) return "computed " .. key end}
local function without_x(t) t.x = nil return t end

for _, metatable in ipairs {false, computed} do
  local function usual() return setmetatable({x = 1, y = 2}, metatable or nil) end
  local surprises = {
    {y = 2, x = 3}, {x = 4, y = 2, z = 5}, {[true] = 0, x = 6}, without_x(usual()), "text",
    setmetatable({x = 1, y = 2}, {__index = {z = 7}}), setmetatable(without_x {x = 1, y = 2}, {__index = {x = 8}}),
  }
  for _, surprise in ipairs(surprises) do
    local read = new_accessors()
    local record = usual()
    jit.stays(function() assert(read(record) == 1) end)
    expect.results(read(record))(1, record.z)
    for _ = 1, 10 do expect.results(read(surprise))(surprise.x, surprise.z) end
    expect.results(read(record))(1, record.z)
  end
end

do -- Stores meet another order, a vacant slot with __newindex, and a table that is a metatable's class.
  local stored
  local watched = setmetatable({x = 1, y = 2}, {__newindex = function(_, _, value) stored = value end})
  watched.y = nil
  local class = {x = 1, y = 2}
  local object = setmetatable({}, {__index = class})
  for _ = 1, 100 do assert(object.y == 2) end
  for _, surprise in ipairs {{y = 2, x = 1}, watched, class} do
    local _, write = new_accessors()
    local record = {x = 1, y = 2}
    jit.stays(function() write(record, 3) end)
    for value = 4, 10 do write(surprise, value) end
    expect.results(record.x, record.y, surprise.x)(1, 3, 1)
    expect.results(rawget(surprise, "y"))(surprise ~= watched and 10 or nil)
  end
  expect.results(stored, object.y)(10, 10)
end

do -- The slot of a metamethod holds another key, a value that is no function, or nothing.
  local function one() return 1 end
  local function two() return 2 end
  local surprises = {
    {{__unm = two, __len = one}, 2}, {{[true] = one, [false] = one, __unm = two}, 2},
    {{__len = one, __unm = type}, "table"}, {{__len = one, __add = one}}, {{}},
  }
  for number, surprise in ipairs(surprises) do
    local negate = assert(load("return function(a) return -a end", "=negation " .. number))()
    local usual = setmetatable({}, {__len = two, __unm = one})
    jit.stays(function() assert(negate(usual) == 1) end)
    for _ = 1, 10 do
      local succeeded, result = pcall(negate, setmetatable({}, surprise[1]))
      expect.results(succeeded and result or nil)(surprise[2])
    end
    assert(negate(usual) == 1)
  end
end
