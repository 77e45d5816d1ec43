-- Built-ins, loops and constructors whose compiled forms few programs reach.
local jit = require "support.jit"
local expect = require "support.expect"

jit.stays(function()
  for _, x in ipairs {0.25, 1.5, 20.0} do
    local sine, cosine = math.sin(x), math.cos(x)
    assert(math.abs(math.atan(sine, cosine) % (2 * math.pi) - x % (2 * math.pi)) < 1e-12)
    assert(math.abs(math.log(math.exp(x)) - x) < 1e-12)
    assert(math.abs(math.exp(x) / 2.718281828459045 ^ x - 1) < 1e-12)
  end
end)

local disguised = setmetatable({1, 2, 3}, {__len = function() return 7 end})
local function raw_length(value) return rawlen(value) + 0 end
jit.stays(function() assert(raw_length(disguised) == 3) end)
jit.leaves(function() assert(raw_length("four") == 4) end)

local function walk(first, last, step)
  local count, final = 0, false
  for x = first, last, step do count, final = count + 1, x end
  return count, final
end
jit.stays(function()
  expect.results(walk(0.5, 2, 0.5))(4, 2.0)
  expect.results(walk(2, 0.75, -0.5))(3, 1.0)
  expect.results(walk(2.5, 1, 1))(0, false)
  expect.results(walk(1.0, 2, -1))(0, false)
end)
jit.leaves(function() expect.error("'for' step is zero", walk, 1.0, 2, 0.0) end)

-- Too large for one cell of the heap.
local make_long = load("local n = ... return {" .. ("n, "):rep(40) .. "last = n + 1}")
jit.stays(function()
  local made = make_long(5)
  assert(#made == 40 and made[40] == 5 and made.last == 6)
end)
