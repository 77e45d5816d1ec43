-- The math library.
local expect = require "support.expect"
local results = expect.results
local least, greatest = math.mininteger, math.maxinteger

results(math.floor(-1.5), math.ceil(-1.5), math.floor(1e100), math.ceil(greatest), math.floor("2.5"))(
  -2, -1, 1e100, greatest, 2)
results(math.abs(-3), math.abs(-0.5), math.abs(least))(3, 0.5, least)
results(math.fmod(-7, 2), math.fmod(7, -2.0), math.fmod(least, -1))(-1, 1.0, 0)
results(math.modf(-math.huge))(-math.huge, 0.0)
results(math.modf(-2.5))(-2, -0.5)
results(math.modf(5))(5, 0.0)
results(math.tointeger(3.0), math.tointeger(2 ^ 63), math.tointeger("8"), math.tointeger({}))(3, nil, 8, nil)
results(math.type(1), math.type(1.0), math.type("1"))("integer", "float", nil)
results(math.max(1, 2.5, 2), math.min(1, 1.0), math.max(greatest, 2 ^ 63))(2.5, 1, 2 ^ 63)
results(math.ult(1, -1), math.ult(-1, 1))(true, false)
results(math.log(8, 2), math.log(1000, 10), math.log(1), math.log(9, 3), math.exp(0))(3.0, 3.0, 0.0, 2.0, 1.0)
results(math.sqrt(16), math.deg(math.pi), math.rad(180), math.atan(0, -1))(4.0, 180.0, math.pi, math.pi)
results(math.ldexp(1, 4), math.frexp(8))(16.0, 0.5, 4)
local function check_at_a_half(values)
  for name, value in pairs(values) do assert(math.abs(math[name](0.5) - value) < 1e-4, name) end
end
check_at_a_half { sin = 0.4794, cos = 0.8776, tan = 0.5463, asin = 0.5236, acos = 1.0472, atan = 0.4636 }
if expect.by_version(true, false) then
  results(math.pow(2, 10), math.log10(100))(1024.0, 2.0)
  check_at_a_half { sinh = 0.5211, cosh = 1.1276, tanh = 0.4621 }
else
  results(math.pow, math.log10, math.sinh, math.cosh, math.tanh)(nil, nil, nil, nil, nil)
end

expect.error("#2 to 'math.fmod' (zero)", math.fmod, 1, 0)
expect.error("number expected, got table", math.floor, {})
expect.error("value expected", math.max)
expect.error("interval is empty", math.random, 2, 1)
expect.error("wrong number of arguments", math.random, 1, 2, 3)

-- A seed gives what it gives on PUC Lua.
results(math.randomseed(42))(42, 0)
results(math.random(0), math.random(1000), math.random(-5, 5), math.random())(
  -1276290044721465627, 50, 0, 0x1.3c110ea35f10ap-1)

local first, second = math.randomseed()
local drawn = math.random(0)
math.randomseed(first, second)
results(math.random(0), math.random(7, 7), math.type(math.random(least, greatest)))(drawn, 7, "integer")

math.randomseed(1)
local counts = { 0, 0, 0, 0, 0 }
for _ = 1, 5000 do
  local face = math.random(5)
  counts[face] = counts[face] + 1
end
assert(math.min(table.unpack(counts)) > 900)
