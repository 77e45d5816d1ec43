-- Objects that share a stand-in behave as if each had the metatable that its constructor wrote.
local apolune = require "apolune"
local jit = require "support.jit"

-- Returns a new class, and two of its objects that `make` made when it was hot.
local function objects_of(make, class)
  class = class or {name = "class"}
  local a, b
  local growth = jit.counted(function()
    for _ = 1, 100 do a, b = select(2, assert(pcall(make, class))), select(2, assert(pcall(make, class))) end
  end)
  return class, a, b, growth["types.stand_ins"]
end

local function new(class) return setmetatable({own = true}, {__index = class}) end

local function sharing_objects(given)
  local class, a, b, made = objects_of(new, given)
  assert(made == 1 or not jit.keeps_code or jit.forces_exits, "the class got no stand-in")
  return class, a, b
end

for _, get in ipairs {getmetatable, debug.getmetatable} do -- Each has its own, and keeps it.
  local class, a, b = sharing_objects()
  local metatable = get(a)
  assert(metatable ~= get(b) and metatable == get(a) and getmetatable(metatable) == nil)
  assert(next(metatable) == "__index" and metatable.__index == class and next(metatable, "__index") == nil)
  metatable.__index = {name = "other"}
  metatable.__len = function() return 7 end
  assert(a.name == "other" and #a == 7 and b.name == "class" and #b == 0 and new(class).name == "class")
end

do -- So it is for machine code that has only met metatables which the program wrote out.
  local function retarget(object, class)
    local before = object.name
    getmetatable(object).__index = class
    return before, object.name
  end
  local metatable = {}
  jit.settle(function() pcall(retarget, setmetatable({}, metatable), {name = "warm"}) end)
  for _ = 1, 3 do
    local _, a, b = sharing_objects()
    local _, before, after = pcall(retarget, a, {name = "other"})
    assert(before == "class" and after == "other" and b.name == "class")
  end
end

do -- A change to the class, or to its own chain, reaches them all.
  local class, a, b = sharing_objects()
  assert(a.name == "class" and b.inherited == nil)
  class.name = "renamed"
  setmetatable(class, {__index = {inherited = 1}})
  assert(a.name == "renamed" and b.inherited == 1)
end

do -- An object with a stand-in can be a class in turn, and then get another parent.
  local _, parent, other = sharing_objects()
  local _, a = sharing_objects(parent)
  for _ = 1, 100 do assert(a.name == "class") end
  getmetatable(parent).__index = {name = "other"}
  assert(a.name == "other" and other.name == "class")
end

do -- An object keeps its class alive, and nothing else does.
  local weak, object = setmetatable({}, {__mode = "v"}), nil
  coroutine.wrap(function() weak[1], object = sharing_objects() end)()
  collectgarbage()
  assert(weak[1] and object.name == "class")
  object = nil
  collectgarbage()
  assert(weak[1] == nil and object == nil)
end

do -- A class keeps its stand-in while it has no objects.
  local class = sharing_objects()
  for _ = 1, 3 do collectgarbage() end
  local _, a, _, made = objects_of(new, class)
  assert(a.name == "class" and (made == 0 or not jit.keeps_code or jit.forces_exits))
end

do -- Copies have a metatable each, too.
  local _, a, b = sharing_objects()
  local copies = apolune.publish("objects", {a, b})
  assert(getmetatable(copies[1]) ~= getmetatable(copies[2]))
  assert(getmetatable(copies[1]).__index == getmetatable(copies[2]).__index and copies[2].name == "class")
end

do -- The same code serves an __index that can have no stand-in.
  local others = {function() return "class" end, apolune.publish("class", {name = "class"}), _G}
  rawset(_G, "name", "class")
  for _, index in ipairs(others) do
    local _, a, b, made = objects_of(new, index)
    assert(made == 0 and a.name == "class" and getmetatable(a).__index == index)
    assert(getmetatable(a) ~= getmetatable(b))
  end
  assert(next(getmetatable(new(nil))) == nil and getmetatable(new(2.5)).__index == 2.5)
end

-- A metatable that anything else has seen, or that has more in it, is the one that is set.
local seen = {}
local function keep(value) seen.last = value return value end
local function with_more(metatable) return metatable.__index and metatable[0] or metatable[1] or metatable.more end
local makers = {
  function(class) return setmetatable({}, keep {__index = class}) end,
  function(class) local metatable = {__index = class} return setmetatable({}, metatable), keep(metatable) end,
  function(class)
    return setmetatable({}, (function(m) if class then seen.last = m end return m end) {__index = class})
  end,
  function(class) return setmetatable({}, (function(m) seen[m] = nil keep(m) return m end) {__index = class}) end,
  function(class)
    return setmetatable({}, (function(m) keep((function() return m end)()) return m end) {__index = class})
  end,
  function(class) return setmetatable({}, (function(m) for _ = 1, 2 do keep(m) end return m end) {__index = class}) end,
  function(class)
    return setmetatable({}, (function(m) keep(class.name and m or class) return m end) {__index = class})
  end,
  function(class) return keep((function(m) return setmetatable(m, m) end) {__index = class}) end,
}
for number, make in ipairs(makers) do
  local _, _, b, made = objects_of(make)
  assert(made == 0 and getmetatable(b) == seen.last, number)
end
makers = {
  function(class) return setmetatable({}, {__index = class, more = 1}) end,
  function(class) return setmetatable({}, {__index = class, 1}) end,
  function(class) return setmetatable({}, {__index = class, [0] = 1}) end,
  function(class) return setmetatable({}, setmetatable({__index = class}, {__index = {more = 1}})) end,
}
for number, make in ipairs(makers) do
  local _, _, b = objects_of(make)
  assert(with_more(getmetatable(b)) == 1, number)
end
