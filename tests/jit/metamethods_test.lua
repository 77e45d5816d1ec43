-- Metamethods and pcall, called or inlined by machine code itself.
local jit = require "support.jit"
local expect = require "support.expect"

local Box = {}
local function box(n) return setmetatable({n = n}, Box) end
local function number(value) return type(value) == "table" and value.n or value end
Box.__sub = function(a, b) return number(a) - number(b) end
Box.__add = function(a, b) return 100 * number(a) + number(b) end
Box.__unm = function(a) return -a.n end
Box.__len = function(a) return a.n end
Box.__eq = function(a, b) return a.n == b.n and "truthy" end
Box.__lt = function(a, b) return number(a) < number(b) end
Box.__le = function(a, b) return number(a) <= number(b) end

local function operate(a, b)
  return a - b, a - 1, 1.5 - a, 2 + a, a + 2, -a, #a, a == b, a < b, b <= a
end
local five, seven = box(5), box(7)
jit.stays(function() assert(select(4, operate(five, seven)) == 205) end)
expect.results(operate(five, seven))(-2, 4, -3.5, 205, 502, -5, 5, false, true, false)
expect.results(operate(five, box(5)))(0, 4, -3.5, 205, 502, -5, 5, true, false, true)

do -- One that yields, one that is replaced, and one that is removed.
  local function subtract(a, b) return a - b end
  jit.stays(function() assert(subtract(seven, five) == 2) end)
  Box.__sub = function() return coroutine.yield "paused" end
  for _ = 1, 5 do
    local resume = coroutine.wrap(subtract)
    assert(resume(seven, five) == "paused" and resume(42) == 42)
  end
  Box.__sub = nil
  expect.error("attempt to perform arithmetic on a table value", subtract, seven, five)
end

do -- An inlined metamethod has a frame, with its name.
  local names = setmetatable({}, {__mul = function(_, level)
    return level and debug.getinfo(level, "n").name
  end})
  local function name_at(level) return names * level end
  jit.stays(function() assert(name_at(1) == "mul" and name_at(2) == "name_at") end)
end

do -- __index as a function, and through a userdata.
  local doubled = setmetatable({own = 1}, {__index = function(_, key) return key .. key end})
  local function read(key) return doubled.own, doubled.ab, doubled[key], io.stdout.write end
  jit.stays(function() assert(select(3, read "c") == "cc") end)
  expect.results(read "own")(1, "abab", 1, io.stderr.write)
end

do -- pcall gives every count of results, catches, and lets a yield pass.
  local function risky(action, ...)
    if action == "fail" then error({...}) end
    if action == "yield" then return coroutine.yield(...) end
    return ...
  end
  local function all(...) return pcall(risky, ...) end
  local function two(action) local ok, first = pcall(risky, action, 1, 2) return ok, first end
  jit.stays(function() assert(select("#", all("go", 1, nil)) == 3 and select(2, two "go") == 1) end)
  expect.results(all "go")(true)
  local ok, thrown = two "fail"
  assert(ok == false and thrown[2] == 2)
  local resume = coroutine.wrap(all)
  assert(resume("yield", "out") == "out")
  expect.results(resume("in", nil))(true, "in", nil)
end
