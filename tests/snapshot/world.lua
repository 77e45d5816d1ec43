-- A random world of objects, and random things to do to it. All depends on the seeds alone, so two
-- states that were prepared alike give the same story. random_test.c supplies the table `api`, and the
-- operations of support/table_operations.lua.
--
-- Most objects are deep under ROOT. So in a state from a snapshot, what an action gets is often a
-- table that nothing has looked inside yet.
local api, operations = ...
local random = math.random
local keys = { "a", "b", "c", "name", "next", "size", 0, 1, 2, 3, 7, 40, -1, 2.5, true, ("k"):rep(50) }
local function pick(list) return list[random(#list)] end

-- ---- Preparing ----

local finalized = {}
local pool

local function plain()
  local kind = random(6)
  if kind == 1 then return random(100) end
  if kind == 2 then return random() end
  if kind == 3 then return "text" .. random(5) end
  if kind == 4 then return ("long"):rep(random(10, 400)) end
  return kind == 5
end

local function any() return pool[1] and random(3) > 1 and pick(pool) or plain() end

local function record()
  local result = {}
  for _ = 1, random(0, 8) do result[pick(keys)] = any() end
  for _ = 1, random(0, 2) do result[pick(keys)] = nil end
  if random(4) == 1 and pool[1] then result[pick(pool)] = any() end
  return result
end

local function operator(name) return function() return name end end

local makers = {
  record,
  record,
  function() return { name = any(), size = any() } end,
  function()
    local list = {}
    for i = 1, random(0, random(4) == 1 and 150 or 12) do list[i] = any() end
    for _ = 1, random(0, 2) do list[random(#list + 5)] = random(2) == 1 and any() or nil end
    return list
  end,
  function()
    local map = {}
    for i = 1, random(60, 90) do map["key" .. i] = random(8) == 1 and any() or i end
    for _ = 1, random(0, 50) do map["key" .. random(90)] = nil end
    return map
  end,
  function()
    local metatable = { __name = "thing", __metatable = random(6) == 1 and "locked" or nil }
    for event in ("add unm len eq lt le concat call close tostring"):gmatch "%S+" do
      if random(2) == 1 then metatable["__" .. event] = operator(event) end
    end
    if random(3) == 1 then metatable.__pairs = function() return next, { "from __pairs" } end end
    if random(3) == 1 then metatable.__index = operator "index" end
    if random(3) == 1 then metatable.__newindex = record() end
    return setmetatable(record(), metatable)
  end,
  function()
    local class = record()
    for _ = 1, random(0, 10) do class = setmetatable(record(), { __index = class }) end
    local object = setmetatable({}, { __index = class })
    -- Enough lookups make types of the chain.
    for _ = 1, random(0, 1) * 50 do object.found = object.a end
    return object
  end,
  function()
    local value, fixed = any(), any()
    local function get() return value end
    return { a = get, b = { c = function(new) value = new end }, c = { function() return fixed, get end } }
  end,
  function() return api.closure(any()) end,
  function() return api.box(random(100), any()) end,
  function()
    local number = #pool
    return setmetatable(record(), { __gc = function() finalized[#finalized + 1] = number end })
  end,
}

local weak = {}

local function prepare(seed)
  math.randomseed(seed)
  pool = {}
  for i = 1, random(20, 70) do pool[i] = pick(makers)() end
  for _ = 1, 10 do
    local holder = pick(pool)
    if type(holder) == "table" then rawset(holder, pick(keys), pick(pool)) end
  end
  for _, mode in ipairs { "k", "v" } do
    local set = setmetatable({}, { __mode = mode })
    for i = 1, 10 do
      if mode == "k" then set[pick(pool)] = i else set[-i] = pick(pool) end
    end
    weak[mode] = { set }
  end
  local root = {}
  for i = 1, 8 do root[i] = { pool[#pool + 1 - i], any() } end
  rawset(_G, "ROOT", root)
  pool = nil
end

-- ---- Telling what happened ----

local story, numbers, number_count

local function describe(value)
  local kind = type(value)
  if kind == "string" then return #value > 60 and #value .. value:sub(-40) or value end
  if kind == "number" or kind == "boolean" or kind == "nil" then return tostring(value) end
  if not numbers[value] then
    number_count = number_count + 1
    numbers[value] = kind .. number_count
  end
  return numbers[value]
end

local function tell(...)
  for i = 1, select("#", ...) do story[#story + 1] = describe((select(i, ...))) end
  story[#story + 1] = "\n"
end

-- ---- Acting ----

-- It looks inside every table on the way but the last.
local function wander()
  local found = rawget(_G, "ROOT")
  for _ = 1, random(6) do
    if type(found) ~= "table" then break end
    local children = {}
    for key, value in next, found do
      if type(value) == "table" or random(8) == 1 then children[#children + 1] = value end
      if type(key) == "table" then children[#children + 1] = key end
    end
    if not children[1] then break end
    found = pick(children)
  end
  return found
end

local actions = {
  function(t) t["key" .. random(90)] = 1 end,
  function(t) return debug.getupvalue(t, 1) end,
  function(t) return debug.getuservalue(t, 1), api.unbox(t) end,
  function() rawget(_G, "ROOT")[random(8)] = {} end,
  function() collectgarbage "step" end,
}
-- Those few are made four times as likely as the rest.
for _ = 1, 2 do table.move(actions, 1, #actions, #actions + 1) end
table.move({ operations.load(operations, "", function() end) }, 1, #operations, #actions + 1, actions)

local function tell_what_has_died()
  -- A finalized object leaves weak keys in the next collection, and may free another in turn.
  for _ = 1, 3 do collectgarbage() end
  table.sort(finalized)
  tell(table.concat(finalized, " "))
  for _, mode in ipairs { "k", "v" } do
    local survivors = {}
    for key, value in pairs(weak[mode][1]) do survivors[#survivors + 1] = mode == "k" and value or key end
    table.sort(survivors)
    tell(table.concat(survivors, " "))
  end
end

local function tell_everything()
  local queue, is_queued = { rawget(_G, "ROOT") }, {}
  local function meet(value)
    if type(value) ~= "table" or is_queued[value] then return end
    is_queued[value], queue[#queue + 1] = true, value
  end
  for _, each_table in ipairs(queue) do
    tell(each_table, rawlen(each_table), debug.getmetatable(each_table))
    for key, value in next, each_table do
      tell(key, value)
      meet(key)
      meet(value)
    end
  end
end

local function act(seed)
  math.randomseed(seed)
  story, numbers, number_count = {}, setmetatable({}, { __mode = "k" }), 0
  for _ = 1, random(40) do
    local number = random(#actions)
    tell(number, pcall(actions[number], wander(), pick(keys), wander()))
    if random(15) == 1 then tell_what_has_died() end
  end
  tell_what_has_died()
  tell_everything()
  return table.concat(story, " ")
end

rawset(_G, "prepare", prepare)
rawset(_G, "act", act)
