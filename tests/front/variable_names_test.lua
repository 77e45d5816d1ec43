-- What messages call a value. Each is checked from text and from a binary chunk.
local expect = require "support.expect"

local function message_of(chunk) return (select(2, pcall(chunk)):gsub("^.-: ", "")) end

local function names(text, ending)
  local chunk = assert(load(text, "=chunk", "t", { t = {}, setmetatable = setmetatable }))
  expect.results(message_of(chunk):sub(-#ending))(ending)
  local again = load(string.dump(chunk), "=chunk", "b", { t = {}, setmetatable = setmetatable })
  expect.results(message_of(again))(message_of(chunk))
end

names("missing()", "(global 'missing')")
names("local a; a()", "(local 'a')")
names("local a; (function() return a.b end)()", "(upvalue 'a')")
names("local a; (function() return a + 1 end)()", "(upvalue 'a')")
names("t.a.b = 1", "(field 'a')")
names("t:m()", "(method 'm')")
names("t[1]()", "(field 'integer index')")
names("local k = 'a'; t[k]()", "(field '?')")
names("return ('text')()", "(constant 'text')")
names("return 1 .. t.a .. 2", "(field 'a')")
names("local _ENV = {}; inner()", "(global 'inner')")
names("do local gone end local second; second()", "(local 'second')")
names("for _ in 1 do end", "(for iterator 'for iterator')")
names("return setmetatable({}, { __sub = 1 }) - 1", "(metamethod 'sub')")
names("return setmetatable({}, { __shl = 1 }) << 1", "(metamethod 'shl')")
names("return setmetatable({}, { __lt = 1 }) > 1", "(metamethod 'lt')")
names("t['" .. ("k"):rep(50) .. "']()", "(field '" .. ("k"):rep(50) .. "')")

-- A value that may have come from two places has no name.
names("(t.a or t.b)()", "a nil value")

local crowd = {}
for i = 1, 300 do crowd[i] = ("t.k%d = 1"):format(i) end
crowd = table.concat(crowd, " ")
names(crowd .. " late()", "(global 'late')")
names(crowd .. " t.late()", "(field 'late')")
names(crowd .. " t:late()", expect.by_version("(method 'late')", "(field 'late')"))

local stripped = load(string.dump(load("local a; (function() return a.b end)()"), true))
expect.results(pcall(stripped))(
  false, expect.by_version("?:-1:", "?:?:") .. " attempt to index a nil value (upvalue '?')")
