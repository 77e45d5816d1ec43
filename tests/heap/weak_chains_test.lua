-- A chain through weak-keyed tables is settled in a few passes, in any order and with keys of every
-- kind. What hangs from no live key goes, and the keys come through unharmed.
local expect = require "support.expect"
local LENGTH = 400
math.randomseed(15)

local class = { __index = { is_intact = true } }
local weak_keys = { __mode = "k" }
local kinds = {
  { function() return setmetatable({}, class) end, function(key) return key.is_intact end },
  { function(i) return function() return i end end, function(key, i) return key() == i end },
  { function() return ("a"):gmatch "." end, function(key) return key() == "a" end },
  { function() return coroutine.create(math.abs) end, function(key) return coroutine.resume(key, 1) end },
  { function() local file = io.tmpfile(); file:close(); return file end, io.type },
}
local function kind_of(i) return kinds[i % 100 == 0 and 5 or i % 4 + 1] end

local function shuffled()
  local order = {}
  for i = 1, LENGTH do table.insert(order, math.random(i), i) end
  return order
end

-- Each link is recorded in two of the tables, so that several entries wait for one key.
local function make_chain(tables)
  local nodes = {}
  for i = 1, LENGTH + 1 do nodes[i] = kind_of(i)[1](i) end
  for _, i in ipairs(shuffled()) do
    tables[i % #tables + 1][nodes[i]] = nodes[i + 1]
    tables[math.random(#tables)][nodes[i]] = nodes[i + 1]
  end
  return nodes[1]
end

local function settles_quickly(collect)
  local chains
  local passes = expect.counted("gc.weak_passes", function()
    chains = expect.counted("gc.weak_chains", collect)
  end)
  assert(chains >= 1 and passes < 40, passes)
end

local function full() collectgarbage() end
local function minor() collectgarbage "step" end

for _, collect in ipairs { full, minor } do
  for _, table_count in ipairs { 1, 3, 50 } do
    collectgarbage "generational"
    collectgarbage()
    collectgarbage "stop"
    local tables = {}
    for i = 1, table_count do tables[i] = setmetatable({}, weak_keys) end
    local node = make_chain(tables)
    make_chain(tables)
    -- Refused allocations bring collections of their own, which leave the chain old.
    settles_quickly(expect.memory_is_refused and full or collect)
    local live = {}
    for i = 1, LENGTH do
      assert(kind_of(i)[2](node, i))
      live[node], node = true, tables[i % table_count + 1][node]
    end
    collectgarbage()
    collectgarbage()
    for _, entries in ipairs(tables) do
      for key in pairs(entries) do assert(live[key]) end
    end
  end
end

-- Each link is in a weak table that only the link before it leads to.
local function make_nested(successors)
  local nodes = {}
  for i = 1, LENGTH + 1 do nodes[i] = {} end
  for _, i in ipairs(shuffled()) do
    successors[nodes[i]] = setmetatable({ [nodes[i]] = nodes[i + 1] }, weak_keys)
  end
  return nodes[1]
end
local successors = setmetatable({}, weak_keys)
local node = make_nested(successors)
settles_quickly(full)
for _ = 1, LENGTH do node = assert(successors[node][node]) end
