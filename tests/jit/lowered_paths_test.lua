-- The rare paths of what lowering writes out give the right answers, and stay in machine code.
local jit = require "support.jit"

-- With this many keys, some chains have several, and some absent keys end in one that has.
local KEY_COUNT = 300

local by_name, names, by_number = {}, {}, {}
for i = 1, KEY_COUNT do
  -- Long strings get their hash late, and equal ones have different addresses.
  names[i] = ("x"):rep(i % 3 * 30) .. i
  by_name[names[i]] = i
  by_number[i * 1009] = i
end

local function get(t, key) return t[key] end
jit.stays(function()
  for i = 1, KEY_COUNT do
    assert(get(by_name, names[i]) == i and get(by_name, ("x"):rep(i % 3 * 30) .. i) == i)
    assert(get(by_name, "y" .. i) == nil)
    assert(get(by_number, i * 1009) == i and get(by_number, i * 1009 + 1) == nil)
  end
end)

-- The same global is at a different slot in each environment, or beyond the last.
local function read_wanted(_ENV) return wanted end  -- luacheck: ignore
local environments = {}
for i = 1, 8 do
  environments[i] = {[true] = "a key that makes it a dictionary"}
  for k = 1, i do environments[i]["other" .. k] = 0 end
  environments[i].wanted = i
end
jit.stays(function()
  for i = 8, 1, -1 do assert(read_wanted(environments[i]) == i) end
end)

-- Names share the first entries of a lookup cache.
local class, terms = {}, {}
for i = 1, 40 do class["name" .. i], terms[i] = i, "object.name" .. i end
local sum_inherited = load("local object = ... return " .. table.concat(terms, " + "))
local object = setmetatable({}, {__index = class})
jit.stays(function() assert(sum_inherited(object) == 40 * 41 // 2) end)

-- A traversal passes over holes in the array, in the first slots, and in those taken newest first.
local holed, expected = {}, 0
for i = 1, KEY_COUNT do holed[i], holed["k" .. i] = i, i end
for i = 1, KEY_COUNT do
  if i % 5 < 3 then holed[i], holed["k" .. i] = nil, nil else expected = expected + 2 * i end
end
jit.stays(function()
  local sum = 0
  for _, value in pairs(holed) do sum = sum + value end
  assert(sum == expected)
end)

-- Recursion keeps this from being inlined, so its counts are known only at run time. The second call
-- leaves values in the slots that the third must fill with nil.
local function pass(depth, ...)
  if depth == 0 then return ... end
  return pass(depth - 1, ...)
end
jit.stays(function()
  assert(select("#", pass(10)) == 0)
  local a, b, c, d = pass(10, 1, "two", 3.5, true)
  assert(a == 1 and b == "two" and c == 3.5 and d == true)
  a, b, c, d = pass(10, 4)
  assert(a == 4 and b == nil and c == nil and d == nil)
end)
