-- Keys that come and go do not have a large table counted again and again.
local expect = require "support.expect"
local SIZE, ROUNDS = 4096, 200

local function is_linear(t, round)
  local counted = expect.counted("tables.recounted", function()
    for i = 1, ROUNDS do round(t, i) end
  end)
  assert(counted <= 8 * SIZE, counted)
end

local function filled(sign)
  local t = {}
  for i = 1, SIZE do t[sign * i] = i end
  return t
end

local function touch(t, key)
  t[key] = true
  assert(t[key])
  t[key] = nil
end

assert(expect.counted("tables.recounted", function() filled(-1) end) > 0)

-- A few indexes beside many other keys.
is_linear(filled(-1), function(t)
  touch(t, 1)
  touch(t, 3)
  touch(t, 2)
end)

-- A short queue there, which starts again from 1 when it is empty.
is_linear(filled(-1), function(t)
  for i = 1, 40 do touch(t, i) end
  assert(#t == 0)
end)

-- An index at the end of a full array, or near it, among other keys that push it out of the slots.
for distance = 1, 2 do
  local array = filled(1)
  array[1], array[2] = nil, nil
  is_linear(array, function(t, round)
    touch(t, SIZE + distance)
    for i = 1, 8 do touch(t, -8 * round - i) end
    assert(#t == SIZE)
  end)
  -- The array part still grows for a sequence that goes on.
  array[1], array[2] = 1, 2
  for i = SIZE + 1, 2 * SIZE do array[i] = i end
  local previous = 0
  for key in pairs(array) do
    assert(key == previous + 1)
    previous = key
  end
  assert(previous == 2 * SIZE)
end
