-- Prints the figures that docs/compatibility.md gives for borders and for sorting. It runs on any Lua 5.4.

-- Each of these makes a table with those keys from 1 to 6 for which `has` is true.
local makers = {
  { "rising", function(has)
    local list = {}
    for key = 1, 6 do if has(key) then list[key] = key end end
    return list
  end },
  { "falling", function(has)
    local list = {}
    for key = 6, 1, -1 do if has(key) then list[key] = key end end
    return list
  end },
  { "constructor", function(has)
    local items = {}
    for key = 1, 6 do items[key] = has(key) and key or "nil" end
    return load("return {" .. table.concat(items, ",") .. "}")()
  end },
  { "cleared", function(has)
    local list = {}
    for key = 1, 6 do list[key] = key end
    for key = 1, 6 do if not has(key) then list[key] = nil end end
    return list
  end },
}

-- One digit for each pattern of keys that has a hole.
for _, maker in ipairs(makers) do
  local borders = {}
  for pattern = 0, 63 do
    local has_hole = pattern & (pattern + 1) ~= 0
    if has_hole then borders[#borders + 1] = #maker[2](function(key) return pattern >> (key - 1) & 1 == 1 end) end
  end
  print(maker[1], table.concat(borders))
end

local seed = 1
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

local function count_errors(make_item, comparator)
  local count = 0
  for _ = 1, 200 do
    local items = {}
    for i = 1, 20 do items[i] = make_item() end
    if not pcall(table.sort, items, comparator) then count = count + 1 end
  end
  return count
end

print("always", count_errors(function() return random(100) end, function() return true end))
print("or_equal", count_errors(function() return random(5) end, function(a, b) return a <= b end))
print("either", count_errors(function() return { x = random(100), y = random(100) } end,
  function(a, b) return a.x < b.x or a.y < b.y end))
