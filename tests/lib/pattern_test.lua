-- find, match, gmatch and gsub.
local expect = require "support.expect"
local results = expect.results

-- Positions, and searches for plain text.
results(("hello"):find("l", -2))(4, 4)
results(("hello"):find("", 6))(6, 5)
results(("hello"):find("", 7))(nil)
results(("a.b"):find(".", 1, true))(2, 2)
results(("f(x)"):find(")"))(4, 4)
results((("a"):rep(50) .. "ab"):find("aab", 1, true))(50, 52)
results(("key = 42"):find("(%a+) = ()"))(1, 6, "key", 7)

-- Sets.
results(("a]b"):match("[]]"))("]")
results(("]a"):match("[^]]"))("a")
results(("a-b"):match("[a-]+"))("a-")
results(("\0\200\255"):match("[\128-\255]+"))("\200\255")
results(("ab"):match("[b-a]"))(nil)
results(("a\0"):find("%z"))(2, 2)

-- A malformed item is an error only for a match that reaches it.
for tail, message in pairs {
  ["%"] = "malformed pattern (ends with '%')",
  ["[a"] = "malformed pattern (missing ']')",
  ["%bx"] = "malformed pattern (missing arguments to '%b')",
  ["%fa"] = "missing '[' after '%f' in pattern",
  ["%1"] = "invalid capture index %1",
  [")"] = "invalid pattern capture",
  ["(.?"] = "unfinished capture",
  [("()"):rep(33)] = "too many captures",
} do
  results(("abc"):match("x" .. tail))(nil)
  expect.error(message, string.match, "abc", "a" .. tail)
end

-- The nesting limit counts capture marks, and repetitions that take something.
local letters = ("a"):rep(300)
results(#letters:match(("a?"):rep(199)))(199)
expect.error("pattern too complex", string.match, letters, ("a?"):rep(200))
expect.error("pattern too complex", string.match, letters, "(" .. ("a?"):rep(198) .. ")")
results(letters:match(("b?"):rep(300)))("")

local function collect(...)
  local found = {}
  for first, second in string.gmatch(...) do found[#found + 1] = first .. (second or "") end
  return table.concat(found, ",")
end
results(collect("a=1 b=2", "(%a)=(%d)"))("a1,b2")
results(collect("ab cd", "%a*"))("ab,cd")
results(collect("abc", "()", 2))("2,3,4")
results(collect("abc", ".", 10))("")
results(collect("a^a", "^a"), ("^a"):match("^a"))("^a", nil)

results(("abc"):gsub("", "-"))("-a-b-c-", 4)
results(("ab cd"):gsub("%a*", "<%0>"))("<ab> <cd>", 2)
results(("aaa"):gsub("^a", "%1%%"))("a%aa", 1)
results(("aaa"):gsub("a", 7, 2))("77a", 2)
results(("ab"):gsub("()(.)", "%2%1"))("a1b2", 2)
results(("abc"):gsub(".", { a = 1.5, b = false }))("1.5bc", 3)
results(("ab"):gsub(".", setmetatable({}, { __index = function(_, key) return key:upper() end })))("AB", 2)
results(("ab"):gsub("()", { "x", nil, "z" }))("xabz", 3)
results(("a b"):gsub("%a", function(word) return (word:gsub(".", "%0%0")) end))("aa bb", 2)
expect.error("invalid capture index %2", string.gsub, "a", "a", "%2")
expect.error("invalid use of '%' in replacement string", string.gsub, "a", "a", "%")
expect.error("invalid replacement value (a table)", string.gsub, "a", "a", { a = {} })
expect.error("string/function/table expected, got no value", string.gsub, "a", "a")
results(("a"):gsub("b", "%"))("a", 0)

-- A result that outgrows the C stack survives collections in the callback, as does a long pattern.
local grown = ("abcdefghijklmnopqrst"):rep(8):gsub(("%a"):rep(20), function(text)
  collectgarbage()
  return text:rep(40)
end)
assert(grown == ("abcdefghijklmnopqrst"):rep(320))

-- A constant is shared at once, and a computed pattern when it keeps coming back.
local function shared_by(use_count, source)
  return expect.counted("patterns.shared", function()
    for _ = 1, use_count do results(("ab"):find(source))(nil) end
  end)
end
results(shared_by(1, "%d+ constant"), shared_by(9, "%d+ constant"))(1, 0)
-- Nothing refers to that one, so each major collection frees it.
local first, later
local collections = expect.counted("gc.major", function()
  first, later = shared_by(1, "%d+" .. #letters), shared_by(200, "%d+" .. #letters)
end)
assert(first == 0 and later >= 1 and later <= 1 + collections)
