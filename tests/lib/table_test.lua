-- The table library, but for sorting.
local expect = require "support.expect"
local results = expect.results

results(table.concat({ "a", 1, 2.5 }, ", "), table.concat({ "a", "b", "c" }, "-", 2))("a, 1, 2.5", "b-c")
results(table.concat({}), table.concat({ [0] = "z", "a" }, 1, 0, 1))("", "z1a")
results(table.concat({ [math.maxinteger] = "a" }, "-", math.maxinteger, math.maxinteger))("a")
results(table.unpack({ 1, nil, 3 }, 0, 4))(nil, 1, nil, 3, nil)
results(table.unpack({}, math.maxinteger, math.maxinteger))(nil)
local packed = table.pack(nil, "b", nil)
results(packed.n, table.unpack(packed, 1, 3))(3, nil, "b", nil)
results(table.remove({}), table.remove({ [0] = "z" }), table.remove({ 1 }, 2))(nil, "z", nil)

expect.error("invalid value (table) at index 2 in table for 'concat'", table.concat, { "a", {} })
expect.error("wrong number of arguments to 'insert'", table.insert, {}, 1, 2, 3)
expect.error("position out of bounds", table.insert, { 1 }, 3, 0)
expect.error("position out of bounds", table.remove, { 1 }, 3)
expect.error("table expected, got string", table.insert, "a", 1)
expect.error("too many results to unpack", table.unpack, {}, 1, 1e7)
expect.error("too many results to unpack", table.unpack, {}, math.mininteger, math.maxinteger)
expect.error("too many elements to move", table.move, {}, 0, math.maxinteger, 1)
expect.error("destination wrap around", table.move, {}, 1, 2, math.maxinteger)
expect.error("object length is not an integer", table.insert, setmetatable({}, { __len = type }), 1)

-- A plain array, and a proxy that only metamethods can reach, go through the same random changes.
local plain, hidden = {}, {}
local proxy = setmetatable({}, { __index = hidden, __newindex = hidden, __len = function() return #hidden end })
math.randomseed(11)
for step = 1, 400 do
  local roll, position, other = math.random(6), math.random(#plain + 1), math.random(#plain + 1)
  local function change(list)
    if roll <= 2 then return table.insert(list, position, "item" .. step) end
    if roll == 3 then return table.insert(list, step) end
    if roll == 4 then return table.remove(list, position) end
    if roll == 5 then return table.remove(list) end
    table.move(list, position, math.min(position + 4, #list), other)
  end
  results(change(plain))(change(proxy))
  results(table.concat(plain, " "))(table.concat(proxy, " "))
end
results(table.unpack(plain))(table.unpack(proxy))
assert(#plain > 20 and next(proxy) == nil)

-- Young items that are shifted far along an old array stay alive.
collectgarbage("generational")
local old = {}
for i = 1, 1000 do old[i] = i end
collectgarbage()
old[1] = { "young" }
table.move(old, 1, 1, 900)
old[1] = 1
for _ = 1, 3 do collectgarbage("step") end
for i = 1, 100 do old[i] = { "overwrites a freed cell" } end
results(old[900][1])("young")
