-- Keys that are set past a gap give the border that PUC Lua gives, in whatever order they come.
local function border(keys)
  local t = {}
  for _, key in ipairs(keys) do t[key] = true end
  return #t
end

local function subset(bits, first, last, step)
  local keys = {}
  for key = first, last, step do
    if bits >> (key - 1) & 1 == 1 then keys[#keys + 1] = key end
  end
  return keys
end

for first = 0, 511, 64 do
  local upward, downward = {}, {}
  for bits = first, first + 63 do
    upward[#upward + 1] = border(subset(bits, 1, 9, 1))
    downward[#downward + 1] = border(subset(bits, 9, 1, -1))
  end
  print(table.concat(upward), table.concat(downward))
end

for _, length in ipairs { 10, 16, 33, 64, 100, 128, 1000 } do
  local borders = {}
  for gap = 1, 20 do
    local t = {}
    for i = 1, length do t[i] = i end
    t[length + 1 + gap] = true
    borders[gap] = #t
  end
  print(table.concat(borders, " "))
end
