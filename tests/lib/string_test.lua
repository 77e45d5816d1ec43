-- The string library's simple functions, and arithmetic on strings.
local expect = require "support.expect"
local results = expect.results

results(("hello"):sub(2, -2), ("hello"):sub(-100, 100), ("hello"):sub(4, 3))("ell", "hello", "")
results(("hello"):sub(math.mininteger, math.maxinteger))("hello")
results(string.sub(12345, "2", 3.0), string.len(1.5))("23", 3)
results(("abc"):byte(-2, 10))(98, 99)
results(("abc"):byte(0))()
results(select("#", ("x"):rep(500):byte(1, -1)))(500)
results(string.char(), string.char(0), string.char(104, 255))("", "\0", "h\255")
results(("aB\0\200"):upper(), ("aB\0\200"):lower(), ("ab\0"):reverse())("AB\0\200", "ab\0\200", "\0ba")
expect.error("#2 to 'string.char' (value out of range)", string.char, 1, 256)
expect.error("number has no integer representation", string.sub, "a", 1.5)
expect.error("string expected, got no value", string.len)
expect.error("string slice too long", string.byte, ("x"):rep(1100000), 1, -1)

-- rep agrees with concatenation on both sides of each change of method.
for _, count in ipairs { 1, 2, 3, 13, 14, 41, 1000 } do
  for _, separator in ipairs { "", ", " } do
    local pieces = {}
    for i = 1, count do pieces[i] = "abc" end
    assert(("abc"):rep(count, separator) == table.concat(pieces, separator))
  end
end
results(("abc"):rep(100000):gsub("abc", ""))("", 100000)
results(("a"):rep(0), ("a"):rep(-1, "b"), (""):rep(3, "-"), (""):rep(1 << 30))("", "", "--", "")
expect.error("resulting string too large", string.rep, "ab", 1 << expect.by_version(30, 62))
expect.error("resulting string too large", string.rep, "abcd", 1 << 62)

results("10" + 1, "0x10" * "2", "1.5" - 1, -"2", "7" // "2", "7" % "4", "2" ^ 2, "1" / 2)(
  11, 32, 0.5, -2, 3, 3, 4.0, 0.5)
results("a" + setmetatable({}, { __add = function(left) return left .. "!" end }))("a!")
expect.error("attempt to add a 'string' with a 'number'", function() return "a" + 1 end)
expect.error("attempt to mul a 'table' with a 'string'", function() return {} * "1" end)
expect.error("attempt to divide by zero", function() return "1" // 0 end)

results(load(string.dump(function(a) return a * 2 end, true))(21))(42)
expect.error(expect.by_version("unable to dump given function", "(Lua function expected)"), string.dump, print)
