-- A method is found through 16 classes once, and from then on in a cache that belongs to its type.
--   build/apolune examples/type_caches.lua
local apolune = require "apolune"

local DEPTH, CALL_COUNT, METHOD_COUNT = 16, 1000000, 100

-- Returns the last class of a chain, and its base.
local function derive(base)
  local class = base
  base.__index = base
  for _ = 2, DEPTH do
    class = setmetatable({}, class)
    class.__index = class
  end
  return class, base
end

local function call_often(class, expected)
  local objects, sum = { setmetatable({}, class), setmetatable({}, class) }, 0
  for i = 1, CALL_COUNT do sum = sum + objects[i % 2 + 1]:value() end
  assert(sum == expected * CALL_COUNT)
end

-- Prints and returns how far each of the counters rises while `action` runs.
local function observe(title, counters, action)
  local before = apolune.stats()
  action()
  local after, rises, cells = apolune.stats(), {}, {}
  for i, counter in ipairs(counters) do
    rises[i] = after[counter] - before[counter]
    cells[i] = ("%s %d"):format(counter, rises[i])
  end
  print(("%-32s %s"):format(title, table.concat(cells, ", ")))
  return table.unpack(rises)
end

local class, base = derive { value = function() return 1 end }
local inserts = observe("a million calls", { "types.l1_inserts", "types.l2_inserts" }, function()
  call_often(class, 1)
end)

-- The change gives the class a new version, and an empty L1.
local emptied = observe("the base's method is replaced", { "types.invalidations", "types.l1_inserts" }, function()
  base.value = function() return 2 end
  call_often(class, 2)
end)

-- A class that keeps changing is moved to the state's L2, until it has been quiet for a while.
observe("the base gains 40 methods", { "types.left_l1.versions", "types.l2_inserts" }, function()
  local object = setmetatable({}, class)
  for i = 1, 40 do
    load(("local object, base = ... assert(not object.late%d) base.late%d = print"):format(i, i))(object, base)
  end
end)
observe("a million more calls", { "types.renewals", "types.l1_inserts" }, function()
  call_often(class, 2)
end)

-- Threads probe a shared class's L1 with no lock, so one that has been outgrown cannot be freed at
-- once. It is freed when every reader has passed a safepoint, and none of them waits for that.
local methods, calls = {}, {}
for i = 1, METHOD_COUNT do
  methods["method" .. i] = function() return i end
  calls[i] = ("assert(object:method%d() == %d)"):format(i, i)
end
local shared = apolune.publish("class", (derive(methods)))
local script = "local object = setmetatable({}, ...) for _ = 1, 100 do " .. table.concat(calls, " ") .. " end"
local _, reclaimed = observe("two threads, one shared class", { "types.l1_inserts", "shared.reclaimed" }, function()
  local first, second = apolune.spawn(load(script), shared), apolune.spawn(load(script), shared)
  assert(first:join())
  assert(second:join())
end)

print(("%d calls through %d classes took %d L1 entry; a change emptied %d; QSBR freed %d outgrown L1s"):format(
  CALL_COUNT, DEPTH, inserts, emptied, reclaimed))
