-- Arithmetic, bitwise and relational operators on plain values.
local expect = require "support.expect"
local results = expect.results
local largest, smallest = math.maxinteger, math.mininteger

-- Through a function, so that nothing is folded.
local function apply(text, ...) return assert(load("local a, b = ...; return " .. text))(...) end

results(apply("a + b, a - b, a * b, a / b, a // b, a % b, a ^ b", 7, 2))(9, 5, 14, 3.5, 3, 1, 49.0)
results(apply("a + b, a - b, a * b, a / b, a // b, a % b", 7.0, 2))(9.0, 5.0, 14.0, 3.5, 3.0, 1.0)
results(apply("a // b, a % b", -7, 2))(-4, 1)
results(apply("a // b, a % b", 7, -2))(-4, -1)
results(apply("a // b, a % b", smallest, -1))(smallest, 0)
results(apply("a // b, a % b", -5.5, 2))(-3.0, 0.5)
results(apply("a % b, -a % b", 3, math.huge))(3.0, math.huge)
results(apply("a + 1, b - 1, -b, a * 2", largest, smallest))(smallest, largest, smallest, -2)
results(apply("a / b, -a / b, a // b", 1, 0.0))(math.huge, -math.huge, math.huge)
results(apply("1 / -a, 1 / (b - 0), 1 / (b * 1)", 0.0, 1.0))(-math.huge, 1.0, 1.0)

results(apply("a & b, a | b, a ~ b, ~a", 12, 10))(8, 14, 6, -13)
results(apply("a & b, a | 1, ~a", 12.0, 10.0))(8, 13, -13)
results(apply("a << b, a >> b, a << -b, a >> -b", -1, 63))(smallest, 1, 1, smallest)
results(apply("a << b, a >> b, 1 << b", -1, 64))(0, 0, 0)
results(apply("a << b, a >> b", 1, smallest))(0, 0)

results(apply("a + b, a * b, -a, a // 1", "10", "0x2"))(12, 20, -10, 10)
results(apply("a + b", " 1e1 ", 1))(11.0)
results(apply("a .. b, b .. '' .. b", 1, 2.0))("12.0", "2.02.0")
results(apply("#a, #b", "a\0b", {1, 2}))(3, 2)
results(apply("not a, not b, a and b, a or b", nil, 0))(true, false, nil, 0)

-- An integer and a float compare exactly, even where no float has that integer's value.
results(apply("a < b, a <= b, a == b, a > b", largest, 2.0 ^ 63))(true, true, false, false)
results(apply("a < b, a <= b, a == b", smallest, -2.0 ^ 63))(false, true, true)
results(apply("a == b, a > b", (1 << 53) + 1, 2.0 ^ 53))(false, true)
results(apply("a < b, a <= b, a > b, a >= b, a == a, a < 1, a >= 1", 0 / 0, 1))(
  false, false, false, false, false, false, false)
results(apply("a == 1, a == 1.0, b == 1, b ~= 1", 1.0, "1"))(true, true, false, true)

results(apply("a < b, a <= b, b < a", "a\0a", "a\0b"))(true, true, false)
results(apply("a < b, b <= a, a <= a", "a", "a\0"))(true, false, true)
results(apply("a < b, a == b", "", "a"))(true, false)
local long = ("x"):rep(100)
results(apply("a == b, a == b .. 'y'", long, ("x"):rep(50) .. ("x"):rep(50)))(true, false)
results(apply("a == b, a == a", {}, {}))(false, true)
results(apply("a == b, a == false, b == nil", nil, false))(false, false, false)
