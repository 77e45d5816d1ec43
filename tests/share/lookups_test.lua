-- The lookup caches of shared types, and of local types that have a shared base.
local apolune = require "apolune"
local expect = require "support.expect"

local function expect_rise(counter, least, most, action)
  local rise = expect.counted(counter, action)
  assert(expect.memory_is_refused or rise >= least and rise <= most, ("%s rose by %d"):format(counter, rise))
end

local function derive(base, class)
  class.__index = class
  return setmetatable(class, base)
end

-- Only atoms are cached, and the constants of a chunk are atoms.
local names = {}
for i = 1, 20 do names[i] = ("'inherited%d'"):format(i) end
local list_names = load("return {" .. table.concat(names, ",") .. "}")
names = list_names()

local function look_up(object, name, count, expected)
  for _ = 1, count do assert(object[name] == expected) end
end

do -- Under random changes, every lookup finds what a plain walk does.
  local function fallback(_, name) return name end
  local function walk(metatable, name)
    while metatable do
      local index = rawget(metatable, "__index")
      if type(index) ~= "table" then return index and name end
      if rawget(index, name) ~= nil then return rawget(index, name) end
      metatable = getmetatable(index)
    end
  end

  -- Each class inherits from an earlier one, so there are no cycles. The first ones are shared.
  local SHARED_COUNT, CLASS_COUNT, NAME_COUNT = 6, 10, 5
  math.randomseed(15)
  local classes, objects = {}, {}
  for i = 1, SHARED_COUNT do classes[i] = derive(classes[i - math.random(2)], {}) end
  classes = table.move(apolune.publish("random classes", classes), 1, SHARED_COUNT, 1, {})
  for i = SHARED_COUNT + 1, CLASS_COUNT do classes[i] = derive(classes[i - math.random(3)], {}) end
  for i, class in ipairs(classes) do objects[i] = setmetatable({}, class) end

  local function change(step)
    local at, choice = math.random(CLASS_COUNT), math.random(10)
    local changes, removals = {}, {}
    if choice <= 4 then
      changes[names[math.random(NAME_COUNT)]] = choice == 1 and { step } or step
    elseif choice <= 7 then
      removals[1] = names[math.random(NAME_COUNT)]
    elseif choice == 8 then -- more names than a patch records for local heirs
      table.move(names, 1, 20, 1, removals)
    else
      changes.__index = math.random(4) == 1 and fallback or classes[math.random(math.max(at - 1, 1), at)]
    end
    if at <= SHARED_COUNT then return apolune.patch(classes[at], changes, removals) end
    for _, name in ipairs(removals) do classes[at][name] = nil end
    for name, value in pairs(changes) do classes[at][name] = value end
  end

  local before = apolune.stats()
  for step = 1, 500 do
    change(step)
    for _ = 1, 12 do
      local at, name = math.random(CLASS_COUNT), names[math.random(NAME_COUNT)]
      look_up(objects[at], name, math.random(50) == 1 and 300 or 2, walk(classes[at], name))
    end
  end
  local after = apolune.stats()
  for _, counter in ipairs { "l1_inserts", "invalidations", "left_l1.versions", "left_l1.function", "renewals" } do
    assert(after["types." .. counter] > before["types." .. counter] or expect.memory_is_refused, counter)
  end
end

-- A type that keeps being patched moves to L2, and gets its L1 back when it is quiet.
for _, is_shared in ipairs { true, false } do
  local base = apolune.publish("patched base", derive(nil, { [names[1]] = 0 }))
  local object = setmetatable({}, is_shared and base or derive(base, {}))
  local function patch_often(count)
    for round = 1, count do
      apolune.patch(base, { [names[1]] = round })
      look_up(object, names[1], 40, round)
    end
  end
  expect_rise("types.l1_inserts", 32, 32, function() patch_often(40) end)
  expect_rise("types.left_l1.versions", 40, 40, function() patch_often(40) end)
  expect_rise("types.renewals", 1, 1, function() look_up(object, names[1], 300, 40) end)
  expect_rise("types.l1_inserts", 5, 5, function() patch_often(5) end)
end

do -- A patch leaves alone the shared types of other chains, and local heirs that lack the name.
  local base = apolune.publish("one base", derive(nil, { [names[1]] = 1 }))
  local other = apolune.publish("another base", derive(nil, { [names[1]] = 2, [names[2]] = 3 }))
  look_up(setmetatable({}, base), names[1], 100, 1)
  local heir = setmetatable({}, derive(other, {}))
  look_up(heir, names[2], 100, 3)
  apolune.patch(other, { [names[1]] = 4 })
  expect_rise("types.l1_inserts", 0, 0, function()
    look_up(setmetatable({}, base), names[1], 100, 1)
    look_up(heir, names[2], 100, 3)
  end)
end

-- --stress=l2 keeps both kinds of type out of L1.
assert(expect.output([[
  local apolune, class = require "apolune", { value = 1 }
  class.__index = class
  local before = apolune.stats()
  for _, metatable in ipairs { class, apolune.publish("class", class) } do
    local object = setmetatable({}, metatable)
    for _ = 1, 5000 do assert(object.value == 1) end
  end
  local after = apolune.stats()
  for _, name in ipairs { "types.l1_inserts", "types.left_l1.stress" } do io.write(after[name] - before[name], " ") end
]], "", "APOLUNE_OPTIONS=--stress=l2") == "0 2 ")
