-- `apolune.bit` agrees with a model that works on one binary digit at a time.
local bit = require "apolune.bit"
local expect = require "support.expect"
local jit = require "support.jit"

do -- The conversion of arguments.
  for given, bits in pairs {
    [0xffffffff] = -1, [0x180000000] = -0x80000000, [math.maxinteger] = -1, [math.mininteger] = 0,
    [1.5] = 2, [2.5] = 2, [-1.5] = -2, [-0.4] = 0, [2^40 + 0.7] = 1, [1e300] = 0, [math.huge] = 0, [-math.huge] = 0,
    ["0x10"] = 16, [" 4294967295.0 "] = -1,
  } do
    expect.results(bit.tobit(given))(bits)
  end
  expect.results(bit.tobit(0 / 0), bit.tobit(2^51 + 3))(0, 3)
  expect.results(bit.tobit(2^63 + 2^11), bit.tobit(-2^63 - 2^11))(2048, -2048)
  expect.error("bad argument #1", bit.band)
  expect.error("number expected, got nil", bit.bor, 1, 2, nil)
  expect.error("number expected, got string", bit.lshift, 1, "x")
  expect.error("number expected, got no value", bit.rol, 1)
end

expect.results(bit.tohex(255), bit.tohex(-1, -4), bit.tohex(0x1234abcd, 3), bit.tohex(-2.0, 12), bit.tohex(1, 0))(
  "000000ff", "FFFF", "bcd", "0000fffffffe", "")
expect.results(bit.tohex("171", -0x80000000))(("0"):rep(252) .. "AB")

local function digit(x, place) return place >= 0 and place < 32 and x // (1 << place) % 2 or 0 end

local function from_digits(digit_at)
  local sum = -digit_at(31) * (1 << 31)
  for place = 0, 30 do sum = sum + digit_at(place) * (1 << place) end
  return sum
end

local function model(a, b, c)
  local n = b % 32
  local function all(place) return digit(a, place) + digit(b, place) + digit(c, place) end
  local results = {}
  for i, rule in ipairs {
    function(p) return digit(a, p) end,
    function(p) return 1 - digit(a, p) end,
    function(p) return digit(a, 24 - p // 8 * 8 + p % 8) end,
    function(p) return all(p) // 3 end,
    function(p) return (all(p) + 2) // 3 end,
    function(p) return all(p) % 2 end,
    function(p) return digit(a, p - n) end,
    function(p) return digit(a, p + n) end,
    function(p) return digit(a, math.min(p + n, 31)) end,
    function(p) return digit(a, (p - n) % 32) end,
    function(p) return digit(a, (p + n) % 32) end,
    function(p) return digit(a, p) end,
    function(p) return p < 8 and digit(a, p + 28) or 0 end,
    function(p) return (digit(a, (p - 7) % 32) + digit(b, p - 3)) % 2 end,
  } do
    results[i] = from_digits(rule)
  end
  return table.unpack(results)
end

-- The last three have constants and chains, which the compiler treats apart.
local function compute(a, b, c)
  return bit.tobit(a), bit.bnot(a), bit.bswap(a), bit.band(a, b, c), bit.bor(a, b, c), bit.bxor(a, b, c),
    bit.lshift(a, b), bit.rshift(a, b), bit.arshift(a, b), bit.rol(a, b), bit.ror(a, b),
    bit.rshift(a, 32), bit.band(bit.rshift(bit.bor(a), 28), 255), (bit.bxor(bit.rol(a, 7), bit.lshift(b, 3)))
end

math.randomseed(19)
local edges = { 0, 1, -1, 31, 32, 0x7fffffff, 0x80000000, 0xffffffff, -0x80000000, 1 << 32 }
local function any()
  return math.random(3) == 1 and edges[math.random(#edges)] or math.random(0) >> math.random(14, 63)
end
local function disguised(x) return math.random(4) == 1 and x + 0.25 or x end

jit.stays(function() assert(compute(-5, 3.0, 7) == -5 and compute(2^32 + 1, 1, 1) == 1) end)
for _ = 1, 150 do
  local a, b, c = any(), any(), any()
  expect.results(compute(disguised(a), disguised(b), disguised(c)))(model(a, b, c))
end
jit.leaves(function() expect.results(compute("-3", 2^60, 1))(model(-3, 1 << 60, 1)) end)
