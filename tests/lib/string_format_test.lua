-- string.format.
local expect = require "support.expect"
local results = expect.results

for _, case in ipairs {
  { "%d|%5d|%-5d|%05d|%+d|%.3d", "-7|   -7|-7   |-0007|-7|-007", -7 },
  { "%x|%04X|%#x|%o|%u|%i", "ff|00FF|0xff|377|255|255", 255 },
  { "%x|%d", "8000000000000000|-9223372036854775808", math.mininteger },
  { "%f|%.0f|%8.2f|%08.2f|%-6g|", "-2.500000|-2|   -2.50|-0002.50|-2.5  |", -2.5 },
  { "%g|%.1e|%a|%.0g", "1e+20|1.0e+20|0x1.5af1d78b58c4p+66|1e+20", 1e20 },
  { "%05f|%G", "  inf|INF", math.huge },
  { "%s|%5s|%-5s|%.2s|%%", "abc|  abc|abc  |ab|%", "abc" },
  { "%s|%d|%4s", "3.0|3| 3.0", 3.0 },
  { "%c|%3c", "\0|  \0", 0 },
  { "%s|%q|%p", "nil|nil|(null)", nil },
  { "%s|%.1s", "me|m", setmetatable({}, { __tostring = function() return "me" end }) },
  { "%q", '"\\"\\\\\\\n\\13x\\0001"', '"\\\n\rx\0' .. "1" },
} do
  local value = case[3]
  results(case[1]:format(value, value, value, value, value, value))(case[2])
end
results(#("%.99f"):format(-1e308), #("%s%s"):format(("a"):rep(3000), ("b"):rep(3000)))(410, 6000)

for _, value in ipairs { 0.1, -1e300, math.huge, -math.huge, 3, math.mininteger, true, "\0\r\n\255" } do
  results(load(("return %q"):format(value))())(value)
end

for format, message in pairs {
  ["%y"] = "invalid conversion '%y' to 'format'",
  ["%"] = "invalid conversion '%' to 'format'",
  ["%100d"] = "invalid conversion specification: '%100d'",
  ["%#d"] = "invalid conversion specification: '%#d'",
  ["%05s"] = "invalid conversion specification: '%05s'",
  ["%.1c"] = "invalid conversion specification: '%.1c'",
  ["%" .. ("0"):rep(21) .. "d"] = "invalid format (too long)",
  ["%5q"] = "specifier '%q' cannot have modifiers",
  ["%d%d"] = "#3 to 'string.format' (no value)",
} do
  expect.error(message, string.format, format, 1)
end
expect.error("string contains zeros", string.format, "%5s", "\0")
expect.error("value has no literal form", string.format, "%q", {})

-- A plus sign sends a directive to libc, and changes nothing for a negative number.
math.randomseed(7)
for _ = 1, 1000 do
  local conversion = ({ "d", "f", "g" })[math.random(3)]
  local precision = conversion ~= "d" and "." .. math.random(0, 20) or ""
  local directive = ({ "", "-", "0", "-0" })[math.random(4)] .. math.random(25) .. precision .. conversion
  local value = -math.random(1 << math.random(50))
  if conversion ~= "d" then value = value / 2 ^ math.random(0, 40) end
  results(("%" .. directive):format(value))(("%+" .. directive):format(value))
end
