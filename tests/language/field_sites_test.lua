-- One instruction meets tables of many shapes, dictionaries and changing metatables. For seeded
-- random steps, what it does must agree with a model made of raw accesses.
local NAMES = {"a", "b", "c", "d", "e", "f"}
local get, set = {}, {}
for _, name in ipairs(NAMES) do
  get[name] = assert(load("local t = ...; return t." .. name))
  set[name] = assert(load("local t, value = ...; t." .. name .. " = value"))
end

math.randomseed(7)
local function pick(list) return list[math.random(#list)] end

-- Each object inherits only from earlier ones, so no chain is a loop.
local objects, fields, parents = {}, {}, {}
local function expected(index, name)
  local own = fields[index][name]
  if own == nil and parents[index] then return expected(parents[index], name) end
  return own
end

for i = 1, 12 do objects[i], fields[i] = {}, {} end
for step = 1, 6000 do
  local index, name, action = math.random(#objects), pick(NAMES), math.random(100)
  local object = objects[index]
  if action <= 70 then
    assert(get[name](object) == expected(index, name) and object[name] == expected(index, name))
  elseif action <= 92 then
    local value = math.random(4) > 1 and step or nil
    if action % 2 == 0 then set[name](object, value) else object[name] = value end
    fields[index][name] = value
  elseif action <= 96 and index > 1 then
    parents[index] = math.random(index - 1)
    local metatable = getmetatable(object) or {}
    metatable.__index = objects[parents[index]]
    setmetatable(object, metatable)
  elseif action == 97 then
    object[step + 0.5] = true
  elseif index == #objects then
    objects[index], fields[index], parents[index] = {}, {}, nil
  end
end

-- The same for computed keys, against a model that is searched in order.
local KEYS = {0, -1, 1, 2, 3, 4, 5, 2.0, 1000, 1 << 40, 0.5, true, false, "a", ("long"):rep(20), {}, print}
for _ = 1, 10 do
  local object, model = {}, {}
  for step = 1, 200 do
    local key, position = pick(KEYS), 1
    while KEYS[position] ~= key do position = position + 1 end
    assert(object[key] == (model[position] or nil))
    model[position] = math.random(3) > 1 and step
    object[key] = model[position] or nil
  end
end

do -- A userdata's method comes from the lookup cache, which follows a change of the class.
  local file = io.tmpfile()
  local methods = getmetatable(file).__index
  local function call(object) return object:extra() end
  for round = 1, 3 do
    methods.extra = function() return round end
    for _ = 1, 100 do assert(call(file) == round) end
  end
  methods.extra = nil
  assert(not pcall(call, file))
  file:close()
end
