-- Patches, against a local table that gets the same changes.
local apolune = require "apolune"
local expect = require "support.expect"
local publish, patch = apolune.publish, apolune.patch
math.randomseed(5)
local random = math.random

do -- Bad input changes nothing.
  local rules = publish("rules", { a = 1 })
  expect.error("table is not shared", patch, {}, {})
  expect.error("table expected", patch, rules)
  expect.error("table expected", patch, rules, {}, "a")
  expect.error("with itself", patch, rules, rules)
  expect.error("changes.b.c is a userdata", patch, rules, { a = 2, b = { c = io.stdout } }, { "a" })
  patch(rules, {}, { "absent", 0 / 0, {}, 7 })
  expect.results(next(rules))("a", 1)
  assert(next(rules, "a") == nil)
end

do -- What is patched in is shared in turn, and may refer back.
  local root = publish("tree", {})
  local child = { parent = root }
  patch(root, { child = child, twin = child })
  assert(root.child ~= child and root.child == root.twin and root.child.parent == root)
  patch(root.child, { depth = 1 })
  assert(root.twin.depth == 1)
end

do -- What is patched out lasts while it is referred to.
  local root = publish("tree", {})
  patch(root, { text = ("a"):rep(60), part = { ("b"):rep(60) }, [("c"):rep(60)] = 1 })
  local text, part = root.text, root.part
  patch(root, {}, { "text", "part" })
  local key = next(root)
  patch(root, {}, { key })
  for i = 1, 20 do patch(root, { [i + 0.5] = true }) end
  collectgarbage()
  collectgarbage()
  assert(text == ("a"):rep(60) and part[1] == ("b"):rep(60) and key == ("c"):rep(60))
  patch(root, { again = part })
  assert(root.again == part)
end

do -- A loop that is hot sees each patch, whatever that does to the value's type or the table's shape.
  local state = publish("state", { 0, value = 0 })
  local values = { 1, 2.5, "three", false, 5 }
  for round, value in ipairs(values) do
    for i = 1, 3000 do
      if i == 2500 then patch(state, { value, value = value, ["added" .. round] = true }) end
      local expected = value
      if i < 2500 then expected = round == 1 and 0 or values[round - 1] end
      assert(state.value == expected and state[1] == expected)
    end
  end
end

do -- A traversal goes on from a key that a patch has removed.
  local set = publish("set", { a = 1, b = 2, c = 3, [0.5] = 4 })
  local sum = 0
  for key, value in next, set do
    sum = sum + value
    patch(set, {}, { key })
  end
  assert(sum == 10 and next(set) == nil)
end

local parts = publish("parts", { {}, {}, {} })

local function random_key(length)
  local keys = { length + random(-1, 3), random(-2, 40), "name" .. random(12), ("k"):rep(50) .. random(4),
                 random(4) + 0.5, random(2) == 1, parts[random(#parts)] }
  return keys[random(#keys)]
end

local function random_value()
  local values = { random(100), random(), "text" .. random(1000), false, parts[random(#parts)] }
  return values[random(#values)]
end

local function assert_same(copy, model)
  local count = 0
  for key, value in pairs(model) do
    assert(copy[key] == value)
    count = count + 1
  end
  for key, value in pairs(copy) do
    assert(model[key] == value)
    count = count - 1
  end
  local length = #copy
  assert(count == 0 and (length == 0 or model[length] ~= nil) and model[length + 1] == nil)
end

for _ = 1, 12 do -- Random changes and removals.
  local model = ({ {}, { 1, 2, 3 }, { name1 = 1, name2 = 2 } })[random(3)]
  local copy = publish("model", model)
  local removal_count = random(0, 8)
  for _ = 1, 60 do
    local changes, removals = {}, {}
    for i = 1, random(0, removal_count) do removals[i] = random_key(#copy) end
    for _ = 1, random(0, 4) do changes[random_key(#copy)] = random_value() end
    patch(copy, changes, removals)
    for _, key in ipairs(removals) do model[key] = nil end
    for key, value in pairs(changes) do model[key] = value end
    assert_same(copy, model)
  end
end

do -- Cached lookups through shared classes and local heirs of them, against a plain walk.
  local function walk(object, name)
    for _ = 1, 100 do
      local value, metatable = rawget(object, name), getmetatable(object)
      if value ~= nil then return value end
      object = metatable and rawget(metatable, "__index")
      if not object then return nil end
    end
  end
  local names, classes, objects, shared_count = { "a", "b", "c" }, {}, {}, 5
  for i = 1, 9 do
    local class = setmetatable({}, classes[random(i)])
    class.__index = class
    classes[i] = i <= shared_count and publish("class" .. i, class) or class
    objects[i] = setmetatable({}, classes[i])
  end
  local invalidations = expect.counted("types.invalidations", function()
    for round = 1, 150 do
      local index, key, value = random(#classes), names[random(#names)], random(2) == 1 and round or nil
      if random(6) == 1 then key, value = "__index", classes[random(0, index)] end
      if index <= shared_count then
        patch(classes[index], { [key] = value }, { key })
      else
        classes[index][key] = value
      end
      for _, object in ipairs(objects) do
        assert(object.a == walk(object, "a") and object.b == walk(object, "b") and object.c == walk(object, "c"))
      end
    end
  end)
  assert(invalidations > 50)
end
