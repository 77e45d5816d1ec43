-- Machine code does float `%`, `//` and powers of two inline. It must give the C library's results to
-- the bit, which the interpreter shows.
local jit = require "support.jit"
local expect = require "support.expect"

local function bits(x) return x ~= x and "nan" or ("%a"):format(x) end

local function modulo(a, b)
  local remainder = math.fmod(a, b)
  if remainder ~= 0 and remainder == remainder and (remainder < 0) ~= (b < 0) then return remainder + b end
  return remainder
end

math.randomseed(16)
local function any_float(least_exponent, greatest_exponent)
  local digits = math.random(53)
  local fraction = (math.random(0) >> 64 - digits | 1 << digits - 1) * 0.5 ^ digits
  return fraction * 2.0 ^ math.random(least_exponent, greatest_exponent)
end

local function neighbour(x, distance)
  return (string.unpack("d", string.pack("i8", string.unpack("i8", string.pack("d", x)) + distance)))
end

local special = {0.0, -0.0, 1.0, -1.0, 0.5, 5e-324, 1e-308, 1e308, 0x1p52, 0x1p53, 0x1p63, -0x1p63,
  1 / 0, -1 / 0, 0 / 0}

-- Most of these are at or next to a multiple, where the division may round up to an integer.
local function dividends(divisor)
  local all = {table.unpack(special)}
  for _ = 1, 60 do
    local multiple = divisor * (math.random(0) >> math.random(63))
    local sign = math.random(4) == 1 and -1 or 1
    all[#all + 1] = sign * neighbour(multiple, math.random(-2, 2))
    all[#all + 1] = sign * divisor * any_float(-3, 66)
  end
  return all
end

local function check(operate, reference, a, b)
  local actual, expected = bits(operate(a, b)), bits(reference(a, b))
  if actual ~= expected then error(("%s and %s give %s, not %s"):format(bits(a), bits(b + 0.0), actual, expected)) end
end

local function by_variable(a, b) return a % b end
jit.stays(function() assert(by_variable(7.5, 2.0) == 1.5 and by_variable(-7.5, 2.25) == 1.5) end)
for _, divisor in ipairs(special) do
  for _, a in ipairs(special) do check(by_variable, modulo, a, divisor) end
end
for round = 1, 60 do
  local divisor = round % 5 == 0 and any_float(-600, 600) or any_float(-4, 54)
  if round % 10 == 0 then divisor = -divisor end
  for _, a in ipairs(dividends(divisor)) do check(by_variable, modulo, a, divisor) end
end

-- An integer divisor, and each kind of constant, has code of its own.
local function by_integer(a, b) return a % b end
jit.stays(function() assert(by_integer(7.5, 2) == 1.5) end)
for _, divisor in ipairs {1, 3, -3, 640, 2147483647, (1 << 53) + 1, math.maxinteger} do
  for _, a in ipairs(dividends(divisor + 0.0)) do check(by_integer, modulo, a, divisor) end
end
for _, divisor in ipairs {1, 0.25, 2 ^ 32, 2 ^ -499, 3, 1000003, 2 ^ 52 - 1, 1e22, 0.1, 1.5, 2 * math.pi, -4, 0} do
  local by_constant = load(("return function(a) return a %% %a end"):format(divisor))()
  jit.stays(function() by_constant(7.5) end)
  for _, a in ipairs(dividends(divisor + 0.0)) do check(by_constant, modulo, a, divisor) end
end

local function floor_of(x)
  local toward_zero = x - math.fmod(x, 1)
  return toward_zero > x and toward_zero - 1 or toward_zero
end

local function rounded(x) return math.floor(x), math.ceil(x) end
jit.stays(function() expect.results(rounded(-1.5))(-2, -1) end)
for _, x in ipairs(dividends(0.5)) do
  if math.abs(x) < 0x1p63 then
    expect.results(rounded(x))(math.tointeger(floor_of(x)), math.tointeger(-floor_of(-x)))
  end
end

local function floored(a, b) return a // b end
jit.stays(function() assert(floored(7.5, 2.0) == 3 and floored(-7.5, 2.0) == -4) end)
for _, divisor in ipairs {1.0, -1.0, 0.3, 1 / 0} do
  for _, a in ipairs(dividends(divisor)) do
    local quotient = a / divisor
    local whole = math.abs(quotient) < 0x1p52 and quotient ~= 0 and floor_of(quotient) or quotient
    assert(bits(floored(a, divisor)) == bits(whole))
  end
end

-- A base that is not a constant always goes to the C library.
local function power(base, exponent) return base ^ exponent end
local bases = {2, 256, 0.5, 1, 2 ^ 600}
for i, base in ipairs(bases) do
  for _, zero in ipairs {0, 0.0} do
    local of_constant = load(("return function(_, n) return %a ^ n end -- %s"):format(base, zero))()
    jit.stays(function() of_constant(base, zero + 1) end)
    for n = -1100, 1100, i == 1 and 1 or 7 do check(of_constant, power, base + 0.0, zero + n) end
    for _, n in ipairs {math.maxinteger, math.mininteger, 1 << 32, 2.5, table.unpack(special)} do
      check(of_constant, power, base + 0.0, n)
    end
  end
end

-- The same again with no more than every processor has.
if jit.keeps_code and not jit.forces_exits and not os.getenv "APOLUNE_OPTIONS":find "baseline" then
  local prefix = "APOLUNE_OPTIONS='--jit=eager --processor=baseline'"
  expect.results(expect.output(("dofile %q"):format(arg[0]), nil, prefix))("")
end
