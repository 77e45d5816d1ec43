-- Writing to a shared table is an error by every route, also from code that is hot on local tables.
local apolune = require "apolune"
local expect = require "support.expect"

local function fresh() return { 3, 2, 1, x = 1 } end
local function dictionary() return { 3, 2, 1, x = 1, [0.5] = 1 } end
local key = "x"

local routes = {
  function(t) t.x = 2 end,
  function(t) t.x = t.x + 1 end,
  function(t) t.new = 2 end,
  function(t) if t.x then t.new = 2 end end,
  function(t) t[key] = nil end,
  function(t) t[1] = 2 end,
  function(t) t[#t + 1] = 2 end,
  function(t) t[100] = 2 end,
  function(t) t[0.5] = 2 end,
  function(t) rawset(t, "x", 2) end,
  function(t) rawset(t, 1, 2) end,
  function(t) setmetatable(t, {}) end,
  function(t) debug.setmetatable(t, {}) end,
  function(t) table.insert(t, 2) end,
  function(t) table.insert(t, 1, 2) end,
  function(t) table.remove(t) end,
  function(t) table.remove(t, 1) end,
  function(t) table.sort(t) end,
  function(t) table.move({ 9 }, 1, 1, 1, t) end,
  function(t) setmetatable({}, { __newindex = t }).x = 2 end,
  function(t) load("x = 2", "chunk", "t", t)() end,
}

for _, make in ipairs { fresh, dictionary } do
  local copy = apolune.publish("target", make())
  for _, route in ipairs(routes) do
    for _ = 1, 20 do
      for _ = 1, 10 do route(make()) end
      expect.error("attempt to modify a read-only table", route, copy)
    end
  end
  expect.results(table.concat(copy), copy.x, copy.new, getmetatable(copy))("321", 1, nil, nil)
end

do -- A load that has checked the shape must not vouch for a store that has met only other shapes.
  local copy = apolune.publish("target", fresh())
  local function transfer(from, should_write)
    local value = from.x
    if should_write then from.x = value + 1 end
  end
  local function drive(t, should_write)
    for _ = 1, 2000 do transfer(t, should_write) end
  end
  drive(copy, false)
  drive(fresh(), true)
  for _ = 1, 20 do
    drive(copy, false)
    expect.error("read-only", drive, copy, true)
  end
  assert(copy.x == 1)
end

do -- Nor can the debug library reach the upvalues of a shared function, or of one that it makes.
  local limit = 5
  local copy = apolune.publish("functions", { make = function() return function() return limit end end })
  local own = 0
  local function bump() own = own + 1 end
  local text = "attempt to modify an upvalue of a shared function"
  expect.error(text, debug.setupvalue, copy.make, 1, 6)
  expect.error(text, debug.setupvalue, copy.make(), 1, 6)
  expect.error(text, debug.upvaluejoin, copy.make, 1, bump, 1)
  expect.error(text, debug.upvaluejoin, bump, 1, copy.make, 1)
  expect.results(debug.getupvalue(copy.make, 1))("limit", 5)
end
