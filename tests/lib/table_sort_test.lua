-- table.sort.
local expect = require "support.expect"
local results = expect.results

local function filled(count, item_at)
  local list = {}
  for i = 1, count do list[i] = item_at(i) end
  return list
end

local function check_sort(list, comparator)
  local balance = {}
  for _, item in ipairs(list) do balance[item] = (balance[item] or 0) + 1 end
  table.sort(list, comparator)
  comparator = comparator or function(a, b) return a < b end
  for i, item in ipairs(list) do
    assert(i == 1 or not comparator(item, list[i - 1]))
    balance[item] = balance[item] - 1
  end
  for _, count in pairs(balance) do assert(count == 0) end
end

math.randomseed(5)
local function integer() return math.random(-50, 50) end
local function float() return math.random() end
local function text() return "s" .. math.random(99) end
local function mixed(i) return i % 2 == 0 and integer() or float() end
local function descending(a, b) return a > b end

for count = 0, 30 do
  for _, item_at in ipairs { integer, float, text, mixed } do
    check_sort(filled(count, item_at))
    check_sort(filled(count, item_at), descending)
  end
end
for item_at, count in pairs { [integer] = 1, [float] = 1, [text] = 1, [mixed] = 0 } do
  results(expect.counted("sorts.in_place", function() check_sort(filled(600, item_at)) end))(count)
end

-- No order of input costs much more than n log2 n comparisons.
for _, item_at in ipairs {
  float,
  function(i) return i end,
  function(i) return -i end,
  function(i) return math.min(i, 512 - i) end,
  function() return 0 end,
} do
  local call_count = 0
  table.sort(filled(512, item_at), function(a, b)
    call_count = call_count + 1
    return a < b
  end)
  assert(call_count <= 512 * 9)
end

local hidden = { 3, 1, 2 }
table.sort(setmetatable({}, { __index = hidden, __newindex = hidden, __len = function() return 3 end }))
results(table.unpack(hidden))(1, 2, 3)

-- A comparator may empty the table and collect.
local records = filled(20, function(i) return { key = -i } end)
table.sort(records, function(a, b)
  for i = 1, 20 do records[i] = nil end
  collectgarbage("step")
  return a.key < b.key
end)
results(#records, records[1].key, records[20].key)(20, -20, -1)

local lenient = { 2, 1, 2, 3, 1 }
table.sort(lenient, function(a, b) return a <= b end)
results(table.unpack(lenient))(1, 1, 2, 2, 3)

expect.error("invalid order function", table.sort, { 1, 2, 3, 4 }, function() return true end)
expect.error("attempt to compare", table.sort, { 1, "a" })
expect.error("function expected, got number", table.sort, { 1, 2 }, 3)
expect.error("array too big", table.sort, setmetatable({}, { __len = function() return 1 << 40 end }))

-- In the C locale, strings sorted by their bytes are in the order of `<`, zeros and all.
local function random_byte() return string.char(({ 0, 0, 0, 97, 255 })[math.random(5)]) end
local words = {}
for i = 1, 400 do words[i] = ("."):rep(math.random(0, 12)):gsub(".", random_byte) end
expect.results(expect.counted("sorts.by_bytes", function() table.sort(words) end))(1)
for i = 2, #words do assert(words[i - 1] <= words[i]) end
