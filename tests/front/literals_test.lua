-- Numerals and strings, and what the compiler works out from them.
local expect = require "support.expect"

local function value(text) return assert(load("return " .. text))() end

expect.results(value("0x10, 0xA.8p1, .5e1, 3., 1E2, 0xffffffffffffffff"))(16, 21.0, 5.0, 3.0, 100.0, -1)
expect.results(value("9223372036854775807, 9223372036854775808"))(math.maxinteger, 2.0 ^ 63)
expect.results(value("65536, 65537, -65535, -65536, 65536.0"))(
  1 << 16, 1 << 16 | 1, 1 - (1 << 16), -(1 << 16), 2.0 ^ 16)

expect.results(value([['\a\b\f\n\r\t\v\\\"\'']]))(string.char(7, 8, 12, 10, 13, 9, 11, 92, 34, 39))
expect.results(value([['\0\65\0651\x41\xfF']]))(string.char(0, 65, 65, 49, 65, 255))
for _, code in ipairs { 0, 0x7f, 0x80, 0x7ff, 0x800, 0xffff, 0x10000, 0x200000, 0x4000000, 0x7fffffff } do
  expect.results(value(("'\\u{%x}'"):format(code)))(utf8.char(code))
end
expect.results(value("'a\\z \n\t b\\\r\nc', 'a\0b'"))("ab\nc", "a\0b")
expect.results(value("[[\nfirst\r\nsecond\n\rthird\r\r]]"))("first\nsecond\nthird\n\n")
expect.results(value("[==[]]]=]\0]==] --[=[ ]] ]=] .. 'x' -- \0 ignored"))("]]]=]\0x")

-- Folding gives what running would, and leaves errors to the run.
local operands = { "0", "1", "-1", "7", "0.0", "2.5", "63", "1e308", "0x8000000000000000" }
for operator in ("+ - * / // % ^ & | ~ << >>"):gmatch("%S+") do
  local run = load("local a, b = ... return a " .. operator .. " b")
  for _, a in ipairs(operands) do
    for _, b in ipairs(operands) do
      local ok, folded = pcall(assert(load(("return (%s) %s (%s)"):format(a, operator, b))))
      local also_ok, computed = pcall(run, value(a), value(b))
      assert(ok == also_ok and (not ok or ("%q"):format(folded) == ("%q"):format(computed)))
    end
  end
end

do -- equal numbers of different kinds are different constants
  expect.results(value("1e15, 1000000000000000, 1 / 0.0, 1 / -0.0"))(1e15, 1000000000000000, math.huge, -math.huge)
end

do -- a constant reaches a function that is compiled later, and is no upvalue
  local NAME <const>, SIZE <const> = "name", 2 * 21
  local function outer() return function() return SIZE, NAME end end
  expect.results(outer()())(42, "name")
  expect.results(debug.getinfo(outer, "u").nups, debug.getupvalue(outer, 1))(1, "NAME", "name")
end
