-- Shared functions and classes.
-- luacheck: globals WHO COUNT
local apolune = require "apolune"
local expect = require "support.expect"
local publish = apolune.publish

do -- They see the globals of the isolate that calls them.
  local module = publish("module", {
    who = function() return WHO end,
    environment = function() return _ENV end,
    nested = function() return function() return WHO end end,
    count = function(times)
      COUNT = 0
      for _ = 1, times do COUNT = COUNT + 1 end
    end,
    fail = function() return WHO.a.b end,
    stripped = load(string.dump(function() return WHO end, true)),
  })
  local function check(name)
    WHO = name
    for _ = 1, 300 do
      assert(module.who() == name and module.nested()() == name and module.stripped() == name)
    end
    module.count(3000)
    assert(COUNT == 3000 and module.environment() == _G and select(2, debug.getupvalue(module.who, 1)) == _G)
    return select(2, pcall(module.fail))
  end
  assert(check("first"):find("(field 'a')", 1, true))
  assert(apolune.spawn(check, "second"):join())
  assert(WHO == "first")
end

do -- Upvalues are copied, and those that were one are one.
  local settings = { rate = 3 }
  local function factorial(n) return n < 2 and 1 or n * factorial(n - 1) end
  local copy = publish("upvalues", {
    settings = settings, factorial = factorial,
    a = function() return settings end, b = function() return settings.rate end,
  })
  assert(copy.a() == copy.settings and copy.factorial(5) == 120)
  assert(debug.upvalueid(copy.a, 1) == debug.upvalueid(copy.b, 1))
  apolune.patch(copy.settings, { rate = 4 })
  assert(copy.b() == 4 and settings.rate == 3)
end

do -- One that the function, or any inside it, assigns to is refused.
  local total, globals = 0, _G
  expect.error("bad.add.<upvalue total> is assigned to", publish, "bad", { add = function() total = total + 1 end })
  expect.error("bad[1].<upvalue total> is assigned to", publish, "bad",
    { function() return function() return function() total = 0 end end end })
  expect.error("bad[1].<upvalue globals> is the table of globals", publish, "bad", { function() return globals end })
end

do -- A function, and what it makes, outlive the chunk and the tree that they came from.
  local source = 'return { function() return function() return "a constant that is longer than any atom is" end end }'
  local made = publish("passing", load(source)())[1]()
  publish("passing", nil)
  for _ = 1, 2 do
    apolune.flush()
    collectgarbage()
  end
  assert(made() == "a constant that is longer than any atom is")
end

local function derive(base, class)
  class.__index = class
  return setmetatable(class, base)
end

local function sum_of_calls(object)
  local sum = 0
  for _ = 1, 1000 do
    sum = sum + object:value()
    os.clock() -- or the lookup would leave the loop, and never count toward making a type
  end
  return sum
end

do -- A shared class caches each name once, and a patch to a base reaches every kind of heir.
  local base = publish("Base", derive(nil, { value = function() return 1 end }))
  local middle = publish("Middle", derive(base, {}))
  local objects = {
    setmetatable({}, middle), setmetatable({}, derive(middle, {})), setmetatable({}, { __index = middle }),
  }
  local function check(expected)
    for _, object in ipairs(objects) do assert(sum_of_calls(object) == 1000 * expected) end
  end
  assert(expect.counted("types.l1_inserts", function() check(1) end) >= #objects or expect.memory_is_refused)
  assert(expect.counted("types.l1_inserts", function() check(1) end) == 0 or expect.memory_is_refused)
  for round = 2, 40 do
    apolune.patch(base, { value = function() return round end })
    local inserts = expect.counted("types.l1_inserts", function() check(round) end)
    assert(inserts >= #objects or expect.memory_is_refused)
  end

  -- Absence is cached too, until a base gains the name.
  for _, object in ipairs(objects) do
    for _ = 1, 100 do assert(object.late == nil) end
  end
  apolune.patch(base, { late = true })
  for _, object in ipairs(objects) do assert(object.late) end

  -- A name that nobody has looked up leaves the shared cache alone.
  sum_of_calls(objects[1])
  apolune.patch(base, { other = 1 })
  assert(expect.counted("types.l1_inserts", function() sum_of_calls(objects[1]) end) == 0)
end

do -- A finalizer may look up the method that is being replaced, and patch it.
  local class = publish("Finalized", derive(nil, {
    value = function() return 1 end,
    __gc = function(object)
      object.seen[1] = object:value()
      require("apolune").patch(getmetatable(object), { value = function() return 3 end })
    end,
  }))
  local seen = {}
  local function use() assert(sum_of_calls(setmetatable({ seen = seen }, class)) == 1000) end
  collectgarbage "stop"
  use()
  apolune.patch(class, { value = function() return 2 end })
  collectgarbage()
  collectgarbage "restart"
  assert(seen[1] == 2 and class.value() == 3)
end
