-- What metamethods are given, chains of __call, and errors.
local expect, jit = require "support.expect", require "support.jit"

local function behind(length, f)
  for _ = 1, length do f = setmetatable({}, { __call = f }) end
  return f
end

-- A frame knows how many arguments its chain has added, whoever calls it.
local function report(...) return debug.getinfo(1, "t").extraargs, select("#", ...) end
local function report_fixed() return debug.getinfo(1, "t").extraargs end
for _, length in ipairs { 0, 1, 2, 15, 1, 0 } do
  local callable, fixed = behind(length, report), behind(length, report_fixed)
  local operand = setmetatable({}, { __add = callable })
  for _ = 1, 40 do
    expect.results(callable "a")(length, length + 1)
    expect.results(fixed(), operand + 1, pcall(callable))(length, length, true, length, length)
    for first in callable do assert(first == length) break end
  end
end

-- So does one that machine code has inlined.
local function of_caller() return debug.getinfo(2, "t").extraargs end
local inlined = behind(1, function() return (of_caller()) end)
jit.stays(function() assert(inlined() == 1) end)

-- Any number of results come back through a chain, also after a yield, a tail call or an error.
local pass = behind(3, function(_, _, _, ...) return ... end)
jit.settle(function()
  expect.results(pass())()
  expect.results((pass()))(nil)
  expect.results((function(...) return pass(...) end)(1, nil, 3))(1, nil, 3)
  expect.results((function() return behind(2, rawlen)() end)())(0)
end)
local resume = coroutine.wrap(function() return "back", behind(2, coroutine.yield)() end)
assert(select("#", resume()) == 2)
expect.results(resume(1, 2))("back", 1, 2)
expect.error("(local 'f')", function() local f = behind(2, {}) f() end)
expect.error("bad extra argument #1 to 'f'", function() local f = behind(2, string.rep) f() end)
expect.error("bad extra argument #1 to 'f'", function() local f = behind(2, string.rep) return f() end)

-- Tail calls through a chain take no stack.
local countdown
countdown = behind(2, function(_, _, n) if n == 0 then return "done" end return countdown(n - 1) end)
expect.results(countdown(300000))("done")

-- A line hook is not told again of the line that such a call returns to.
local line_count = 0
local rawlen_chain = behind(2, rawlen)
debug.sethook(function() line_count = line_count + 1 end, "l")
local _ = rawlen_chain() + rawlen_chain()
debug.sethook()
assert(line_count == 2)

local endless = {}
setmetatable(endless, { __call = endless })
for _, callable in ipairs { behind(16, report), endless } do
  expect.results(pcall(callable))(false, "'__call' chain too long")
  expect.error(": '__call' chain too long", function() callable() end)
  expect.error(": '__call' chain too long", function() return callable() end)
end

-- __close has a second argument only after an error.
local given
local closable = setmetatable({}, { __close = function(...t) given = t end })
jit.settle(function()
  do local _ <close> = closable end
  assert(given.n == 1 and given[1] == closable)
  pcall(function() local _ <close> = closable error(7) end)
  assert(given.n == 2 and given[2] == 7)
end)
local thread = coroutine.create(function() local _ <close> = closable coroutine.yield() end)
assert(coroutine.resume(thread) and coroutine.close(thread) and given.n == 1)

-- `<=` does not try __lt.
local ordered = setmetatable({}, { __lt = function() return true end })
expect.error("attempt to compare two table values", function() return ordered <= ordered end)

-- A nil error becomes a string, after the message handler has seen it.
expect.results(pcall(error))(false, "<no error object>")
expect.results(xpcall(error, type))(false, "nil")
expect.results(xpcall(error, function() end, "text"))(false, "<no error object>")
expect.results(coroutine.resume(coroutine.create(error)))(false, "<no error object>")

expect.results(pcall(load(string.dump(load "return {} + 1", true))))(false,
  "?:?: attempt to perform arithmetic on a table value")

-- The limits of registers and of returned values.
assert(select("#", load("return 1" .. (",1"):rep(253))()) == 254)
expect.results(load("return 1" .. (",1"):rep(254), "=text"))(nil,
  "text:1: too many returns (limit is 255) in main function near <eof>")
assert(load("return select('#'" .. (",1"):rep(253) .. ")")() == 253)
expect.results(load("\nfunction f() g(1" .. (",1"):rep(300) .. ") end", "=text"))(nil,
  "text:2: too many registers (limit is 255) in function at line 2 near '1'")

-- A method with a long name is read as any field is.
local name = ("m"):rep(50)
local call_method = load("local t = ... return ({ t })[1]:" .. name .. "(2)")
local object = { [name] = function(self, x) return self, x end }
jit.settle(function() expect.results(call_method(object))(object, 2) end)
expect.error("(field '" .. name .. "')", call_method, {})
