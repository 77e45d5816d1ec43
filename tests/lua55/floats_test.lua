-- A float is written with 15 digits if it reads back from those, and otherwise with 17.
local expect, jit = require "support.expect", require "support.jit"
local buffer = require "apolune.buffer"

for number, text in next, {
  [0.1] = "0.1", [0.1 + 0.2] = "0.30000000000000004", [1 / 3] = "0.33333333333333331", [1e100] = "1e+100",
  [5e-324] = "4.94065645841247e-324", [1 / 0] = "inf", [-1 / 0] = "-inf", [-1.5e-7] = "-1.5e-07",
  [1.7976931348623157e308] = "1.7976931348623157e+308", [2.0 ^ 63] = "9.2233720368547758e+18",
} do
  assert(tostring(number) == text)
end
expect.results(tostring(2.0 ^ 53), tostring(1e14), tostring(1e15), tostring(-0.0), (0.1 + 0.2) .. "")(
  "9007199254740992.0", "100000000000000.0", "1e+15", "-0.0", "0.30000000000000004")

local function by_the_rule(number)
  local text = ("%.15g"):format(number)
  if tonumber(text) + 0.0 ~= number then text = ("%.17g"):format(number) end
  return text:find "^%-?%d+$" and text .. ".0" or text
end

local scratch = buffer.new()
local function check(number, text)
  assert(tostring(number) == text and number .. "" == text and scratch:put(number):get() == text, text)
end

math.randomseed(55)
for _ = 1, 400 do
  for _, number in ipairs {
    math.random(), math.random(1, 99999) / 10 ^ math.random(0, 35), math.random() * 10 ^ math.random(-35, 50),
    math.random(1 << 62) + 0.0, math.ldexp(math.random() - 0.5, math.random(-1074, 1023)),
  } do
    local text = by_the_rule(number)
    check(number, text)
    assert(tonumber(text) == number and table.concat { number } == text and ("%s"):format(number) == text)
  end
end
jit.stays(function() check(0.1 + 0.2, "0.30000000000000004") end)

local file = io.tmpfile()
file:write(1.0, " ", 2, " ", 1 / 3):seek "set"
assert(file:read "a" == "1.0 2 0.33333333333333331")
file:close()
