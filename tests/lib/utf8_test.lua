-- The utf8 library.
local expect = require "support.expect"
local results = expect.results
local text = "a\u{e9}\u{20ac}\u{1f600}"

results(utf8.char(97, 0xe9, 0x20ac, 0x1f600), utf8.char())(text, "")
results(utf8.codepoint(text, 1, -1))(97, 0xe9, 0x20ac, 0x1f600)
results(utf8.len(text), utf8.len(text, 4), utf8.len(text, 11), utf8.len(text, 1, 2))(4, 2, 0, 2)
results(utf8.offset(text, 3), utf8.offset(text, 5), utf8.offset(text, 6))(4, 11, nil)
results(utf8.offset(text, -1), utf8.offset(text, -4), utf8.offset(text, -5))(7, 1, nil)
results(utf8.offset(text, 0, 6))(table.unpack(expect.by_version({ 4 }, { 4, 6 })))
results(text:gsub(utf8.charpattern, "."))("....", 4)

local seen = {}
for position, code in utf8.codes(text) do seen[#seen + 1] = position .. ":" .. code end
results(table.concat(seen, " "))("1:97 2:233 4:8364 7:128512")

-- Overlong, cut short, a stray continuation, a surrogate, past Unicode, no lead byte at all.
for _, bad in ipairs { "\xc0\x80", "\xe2\x82", "\x80", "\u{d800}", "\u{110000}", "\xfe", "\xff" } do
  results(utf8.len("a" .. bad))(nil, 2)
  expect.error("invalid UTF-8 code", utf8.codepoint, bad)
  expect.error("invalid UTF-8 code", function() for _ in utf8.codes("a" .. bad) do assert(_ == 1) end end)
end
expect.error("value out of range", utf8.char, -1)
expect.error("initial position out of bounds", utf8.len, "a", 3)
expect.error("final position out of bounds", utf8.len, "a", 1, 2)
expect.error("out of bounds", utf8.codepoint, "a", 2)
expect.error("initial position is a continuation byte", utf8.offset, text, 1, 3)

-- Codes at each change of width agree with the lexer's escapes, and come back.
for bits = 1, 31 do
  for _, code in ipairs { 1 << bits - 1, (1 << bits) - 1 } do
    local bytes = utf8.char(code)
    results(load(('return "\\u{%x}"'):format(code))())(bytes)
    results(utf8.len(bytes, 1, -1, true), utf8.codepoint(bytes, 1, 1, true))(1, code)
  end
end

local lax = {}
for position, code in utf8.codes(utf8.char(0xd800, 0x7fffffff), true) do lax[position] = code end
assert(lax[1] == 0xd800 and lax[4] == 0x7fffffff)
