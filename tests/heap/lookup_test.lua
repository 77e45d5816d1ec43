-- Inherited lookups give what a plain walk gives, however the hierarchy changes.
local expect = require "support.expect"

local WARM = 200

local function class(base)
  local new = setmetatable({}, base)
  new.__index = new
  return new
end

-- Each result goes to a C function, or machine code would look it up once or not at all.
local function warm(object)
  for _ = 2, WARM do table.pack(object.method) end
  return object.method
end

local function invalidates(action)
  assert(expect.counted("types.invalidations", action) > 0 or expect.memory_is_refused, "no cache was emptied")
end

do -- Random hierarchies and changes.
  math.randomseed(5)
  local random = math.random
  local names = { "a", "b", "c", "d" }

  local function walk(object, name)
    while true do
      local value = rawget(object, name)
      if value ~= nil then return value end
      local metatable = getmetatable(object)
      object = metatable and rawget(metatable, "__index")
      if type(object) ~= "table" then return object and object() end
    end
  end

  -- A class inherits only from an earlier one, so there are no cycles.
  local classes, objects = { class() }, {}
  local function metatable_for(number)
    local base = classes[random(number)]
    return random(2) == 1 and base or { __index = base }
  end
  for i = 2, 10 do classes[i] = class(metatable_for(i - 1)) end
  for i = 1, 6 do objects[i] = setmetatable({}, metatable_for(#classes)) end

  local changes = {
    function(step) classes[random(10)].a = step end,
    function(step) classes[random(10)].b = function() return step end end,
    function(step) classes[random(10)][names[random(4)]] = step end,
    function(step) rawset(classes[random(10)], names[random(4)], step) end,
    function() classes[random(10)][names[random(4)]] = nil end,
    function() classes[random(10)].b = nil end,
    function()
      local number = random(2, 10)
      setmetatable(classes[number], metatable_for(number - 1))
    end,
    function()
      local number = random(2, 10)
      classes[number].__index = classes[random(number - 1, number)]
    end,
    function(step) debug.setmetatable(classes[1], { __index = function() return -step end }) end,
    function() setmetatable(classes[1], nil) end,
    function() objects[random(6)] = setmetatable({}, metatable_for(10)) end,
    function() getmetatable(objects[random(6)]).__index = classes[1] end,
    function()
      local number = random(2, 10)
      classes[number] = class(metatable_for(number - 1))
      for i = number + 1, 10 do setmetatable(classes[i], metatable_for(i - 1)) end
    end,
  }
  local inserts = expect.counted("types.l1_inserts", function()
    for step = 1, 600 do
      changes[random(#changes)](step)
      for i = 1, 60 do
        local object, name = objects[i % 6 + 1], names[i % 4 + 1]
        assert(object.a == walk(object, "a") and object.b == walk(object, "b"))
        assert(object[name] == walk(object, name))
      end
    end
  end)
  assert(inserts > 100)
end

do -- Absence, then a definition in a base, by each route.
  local routes = {
    function(base) base.method = "new" end,
    function(base) rawset(base, ("method!"):sub(1, -2), "new") end,
    function(base) setmetatable(base, { __index = { method = "new" } }) end,
    function(base) base.__index = { method = "new" } end,
    function(base) load("method = 'new'", "chunk", "t", base)() end,
  }
  for _, route in ipairs(routes) do
    local base = class()
    local object = setmetatable({}, class(class(base)))
    assert(warm(object) == nil)
    invalidates(function() route(base) end)
    assert(object.method == "new")
  end
end

do -- A method is replaced in the middle of a hot loop.
  local base = class()
  function base.method() return 1 end
  local object, sum = setmetatable({}, class(base)), 0
  for i = 1, 2000 do
    sum = sum + object:method()
    if i == 1500 then base.method = function() return 10 end end
  end
  assert(sum == 1500 + 5000)
end

do -- A fresh metatable is changed right after a lookup has passed through it.
  local first, second = { value = 1 }, { value = 2 }
  local key = "__index"
  for i = 1, 2000 do
    local metatable = { __index = first }
    local object = setmetatable({}, metatable)
    assert(object.value == 1)
    metatable.__index = second
    assert(object.value == 2)
    metatable[key] = first
    assert(object.value == 1)
    metatable.__len = function() return i end
    assert(object.value == 1 and #object == i)
    metatable.__index = second
    assert(object.value == 2)
  end
end

do -- A weak class loses a method.
  local weak = class({ __mode = "v" })
  local object = setmetatable({}, class(weak))
  local keeper = { {} }
  weak.method = keeper[1]
  assert(warm(object) == keeper[1])
  invalidates(function()
    keeper[1] = nil
    collectgarbage()
  end)
  assert(object.method == nil)
end

do -- A weak metatable loses its __index.
  local keeper = { { method = "kept" } }
  local object = setmetatable({}, setmetatable({ __index = keeper[1] }, { __mode = "v" }))
  assert(warm(object) == "kept")
  invalidates(function()
    keeper[1] = nil
    collectgarbage()
  end)
  assert(object.method == nil)
end

do -- The finalizer of a replaced method looks up its successor.
  local base = class()
  local object = setmetatable({}, class(base))
  local seen = {}
  local finalized = { __gc = function() seen[#seen + 1] = object.method.generation end }
  for generation = 1, 6 do
    base.method = setmetatable({ generation = generation }, finalized)
    collectgarbage()
    assert(warm(object).generation == generation)
  end
  finalized.__gc = nil
  assert(table.concat(seen, " ") == "2 3 4 5 6")
end

do -- A class that counts its instances keeps its caches.
  local base = class()
  base.count, base.method = 0, "kept"
  local object = setmetatable({}, class(base))
  local invalidations = expect.counted("types.invalidations", function()
    for i = 1, 2000 do
      base.count = base.count + 1
      assert(object.count == i and object.method == "kept")
    end
  end)
  assert(invalidations <= 3)
end

do -- Strings look their methods up in the same way.
  assert(warm("text") == nil)
  invalidates(function() rawset(string, "method", "new") end)
  assert(("text").method == "new")
end

do -- A chain too long to cache, and one with no end.
  local top = class()
  top.method = "deep"
  local leaf = top
  for _ = 1, 100 do leaf = class(leaf) end
  assert(warm(setmetatable({}, leaf)) == "deep")
  setmetatable(top, leaf)
  expect.error("chain too long", function() return leaf.absent end)
end
