-- A counting loop checks its range once. A range that goes beyond the array still works.
local jit = require "support.jit"
local expect = require "support.expect"

local function sum(items, first, last, offset)
  local total = 0
  for i = first, last do
    total = total + items[i + offset]
    if total > 1000 then break end
  end
  return total
end

local function sum_down(items, first, last)
  local total = 0
  for i = first, last, -1 do total = total + items[i] end
  return total
end

local items = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
jit.stays(function() assert(sum(items, 1, 10, 0) == 55 and sum(items, 0, 7, 3) == 52) end)
jit.stays(function() assert(sum_down(items, 10, 1) == 55) end)

jit.leaves(function() expect.error("arithmetic on a nil value", sum, items, 1, 11, 0) end)
jit.leaves(function() expect.error("arithmetic on a nil value", sum_down, items, 10, 0) end)
expect.error("arithmetic on a nil value", sum, items, math.mininteger, math.maxinteger, math.mininteger + 1)

-- A loop that ends early is compiled again with a check at each access.
items[4] = 2000
jit.stays(function() assert(sum(items, 1, math.maxinteger, 0) == 2006) end)

if jit.is_eager then
  local log = expect.output([[
    local function first_above(t, limit) for i = 1, 100 do if t[i] > limit then return i end end end
    for _ = 1, 5 do first_above({1, 2, 3, 4, 5, 6}, 5) end]], nil, "APOLUNE_OPTIONS='--jit=eager --dump=exits'")
  assert(log:find("a loop's range went beyond an array", 1, true), log)
end

-- A store that has only appended is compiled again once it overwrites, and does not leave that to a helper.
local function fill(t) for i = 1, 40 do t[i] = true end return t end
jit.stays(function() fill {} end)
local full = fill {}
jit.leaves(fill, full)
jit.stays(function() fill(full) end)

-- A loop that has met no __newindex must call one for a hole, and only for that.
local calls = 0
local watched = setmetatable(fill {}, {__newindex = function() calls = calls + 1 end})
watched[7] = nil
fill(watched)
assert(calls == 1 and watched[7] == nil)

-- `ipairs` goes on past the array of a sparse table, and takes items of any type.
local function count(t) local n = 0 for _, v in ipairs(t) do n = n + (v == 1 and 1 or 100) end return n end
jit.stays(function() assert(count {1, 1, 1} == 3) end)
jit.leaves(function() assert(count {1, 1, "one"} == 102) end)
jit.stays(function() assert(count {[3] = 1, [2] = 1, [1] = 1, [5] = 1} == 3 and count {1, 1.5} == 101) end)
