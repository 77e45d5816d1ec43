-- `next`, `pairs` and `#` do not cross the same run of nils again and again, and find every value
-- that is put back into one.
local expect = require "support.expect"
local SIZE = 8192

-- Without a map, each action would cross over a hundred times the table's size.
local function is_linear(action)
  local crossed
  local mapped = expect.counted("tables.mapped", function()
    crossed = expect.counted("tables.nils_crossed", action)
  end)
  assert(mapped >= 1 and crossed < 40 * SIZE, crossed)
end

local function filled(key_of)
  local t = {}
  for i = 1, SIZE do t[key_of(i)] = i end
  return t
end

local function first_by_pairs(t)
  for key in pairs(t) do return key end -- luacheck: ignore 512
end

local function index(i) return i end
local function negative(i) return -i end

for _, first_of in ipairs { next, first_by_pairs } do
  for _, key_of in ipairs { index, negative } do
    local t, count = filled(key_of), 0
    is_linear(function()
      while first_of(t) do t[first_of(t)], count = nil, count + 1 end
    end)
    assert(count == SIZE and next(t) == nil)
  end
end

do
  local t = filled(index)
  for i = 1, SIZE do t[i] = nil end
  is_linear(function()
    for round = 1, 300 do
      t[SIZE - round % 3] = true
      assert(next(t) == SIZE - round % 3)
      t[SIZE - round % 3] = nil
      assert(#t == 0)
    end
  end)
end

-- Every way to store, into tables that are mapped again whenever stores have made them stop.
local function name(i) return "key" .. i end
local stores = {
  function(t, key) t[key] = true end,
  function(t, key) rawset(t, key, true) end,
  function(t, key)
    if math.type(key) and key > 0 then table.move({ true }, 1, 1, key, t) else t[key] = true end
  end,
}
math.randomseed(15)
for _, key_of in ipairs { index, negative, name } do
  local t = filled(key_of)
  for i = 1, SIZE do t[key_of(i)] = nil end
  is_linear(function()
    for _ = 1, 200 do
      local first, second = key_of(math.random(SIZE)), key_of(math.random(SIZE))
      stores[math.random(#stores)](t, first)
      stores[math.random(#stores)](t, second)
      local count = 0
      for key in pairs(t) do
        assert(key == first or key == second)
        count = count + 1
      end
      assert(count == (first == second and 1 or 2))
      t[first], t[second] = nil, nil
      assert(next(t) == nil)
    end
  end)
end

-- A field's store, and appending, which have inline forms of their own.
do
  local t = filled(name)
  for i = 1, SIZE do t[name(i)] = nil end
  is_linear(function()
    for _ = 1, 200 do
      t.key2000 = true
      assert(next(t) == "key2000")
      t.key2000 = nil
      assert(next(t) == nil)
    end
  end)

  t = filled(index)
  for i = 1, SIZE do t[i] = nil end
  is_linear(function() for _ = 1, 200 do assert(next(t) == nil) end end)
  for i = 1, 300 do
    if i % 2 == 0 then t[#t + 1] = i else table.insert(t, i) end
    t[i - 1] = nil
    assert(next(t) == i and #t == i)
  end
end

-- A table that is written much more than it is searched gives its map up, and must earn it again.
do
  local t = filled(index)
  for i = 1, SIZE do t[i] = nil end
  local function search() for _ = 1, 20 do assert(next(t) == nil) end end
  assert(expect.counted("tables.mapped", search) == 1)
  assert(expect.counted("tables.mapped", search) == 0)
  for i = 1, SIZE do t[i] = true end
  assert(next(t, 1000) == 1001)
  for i = 1, SIZE do t[i] = nil end
  assert(expect.counted("tables.mapped", search) == 1)
end
