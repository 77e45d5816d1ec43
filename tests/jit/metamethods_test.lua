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

do -- An inlined __index or __newindex gives way to an own value, another function and a table.
  local log = {}
  local Proxy = {}
  function Proxy.__index(_, key) return key end
  function Proxy.__newindex(_, key, value) log[key] = value end
  local proxy = setmetatable({}, Proxy)
  local function swap(key, value) proxy[key], proxy[7] = value, 0 return proxy[key], proxy.name end
  jit.stays(function() assert(swap(1, 2) == 1 and log[1] == 2 and log[7] == 0) end)
  expect.results(swap("key", 3))("key", "name")
  rawset(proxy, 1, true)
  expect.results(swap(1, 4))(4, "name")
  function Proxy.__index(_, key) return debug.getinfo(1, "n").name .. key end
  expect.results(swap(2, 5))("index2", "indexname")
  Proxy.__index, Proxy.__newindex = log, nil
  expect.results(swap(3, 6))(6, nil)
  assert(log[1] == 2 and log[2] == 5 and log[3] == nil)
end

do -- A tail call through __call is a proper one, whatever the chain and the number of arguments.
  local callable
  local function descend(count, ...)
    if count == 0 then return debug.getinfo(1, "t").istailcall, debug.getinfo(2, "f").func, ... end
    return callable(count - 1, ...)
  end
  local function start(...) return table.pack(descend(...)) end
  local direct = setmetatable({}, {__call = function(_, ...) return descend(...) end})
  local inner = setmetatable({}, {__call = function(_, _, ...) return descend(...) end})
  for _, each in ipairs {direct, setmetatable({}, {__call = inner})} do
    callable = each
    for _ = 1, 40 do expect.results(table.unpack(start(50, "a", "b")))(true, start, "a", "b") end
  end
  callable = setmetatable({}, {__call = rawequal})
  expect.results(descend(1))(false)
  callable = nil
  expect.error("attempt to call a nil value (upvalue 'callable')", descend, 1)
end
