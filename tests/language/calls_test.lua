-- Arguments, results, varargs and tail calls.
local expect = require "support.expect"
local results = expect.results

local function none() end
local function pair(a, b) return a, b end
local function all(...) return ... end
local function rest(_, _, ...) return select("#", ...), ... end

results(none())()
results((none()))(nil)
results(pair())(nil, nil)
results(pair(1, 2, 3))(1, 2)
results(all(nil, nil))(nil, nil)
results(all(pair(1, 2), pair(3, 4)))(1, 3, 4)
results(rest())(0)
results(rest(1, 2, nil, 4))(2, nil, 4)
do
  local a, b, c = pair(1, 2)
  local d, e = none()
  local f, g = math.abs(-1)
  results(a, b, c, d, e, f, g)(1, 2, nil, nil, nil, 1, nil)
end

local function spread(...)
  local a, b, c = ...
  return c, b, a, (...)
end
results(spread())(nil, nil, nil, nil)
results(spread(1, 2))(nil, 2, 1, 1)
results(spread(1, 2, 3, 4))(3, 2, 1, 1)
assert(select("#", all(table.unpack({}, 1, 5000))) == 5000)

do -- A parameter of a vararg function can be captured.
  local function capture(a, ...) return function() return a end, ... end
  local get, extra = capture("kept", "extra")
  results(get(), extra)("kept", "extra")
end

do -- A tail call takes no stack, through varargs and __call too.
  local function depth() return debug.getinfo(8, "l") end
  local callable
  local function down(n, ...)
    if n == 0 then return depth(), ... end
    return callable(n - 1, ...)
  end
  callable = setmetatable({}, {__call = function(_, ...) return down(...) end})
  results(down(2000, "a", nil))(nil, "a", nil)
end

do -- It closes the caller's upvalues first.
  local function leak(x) return all(function() return x end, 0, 0) end
  assert(leak("mine")() == "mine")
  local function to_c(...) return select(2, ...) end
  results(to_c(1, 2, 3))(2, 3)
end

do -- Each __call in a chain adds its object as the first argument.
  local inner = setmetatable({}, {__call = all})
  local outer = setmetatable({}, {__call = inner})
  results(outer(1))(inner, outer, 1)
  results(pcall(outer))(true, inner, outer)
  local chain, length = table.pack, expect.by_version(100, 15)
  for _ = 1, length do chain = setmetatable({}, {__call = chain}) end
  assert((function() return chain(1) end)().n == length + 1)
end

do
  local object = {name = "self"}
  function object:greet(text) return self.name, text end
  object[("long"):rep(12)] = object.greet
  results(object:greet "hello")("self", "hello")
  results(object:longlonglonglonglonglonglonglonglonglonglonglong(1))("self", 1)
end

do -- Locals survive the stack's growth under them.
  local function sum(n)
    local mine = n
    local function get() return mine end
    if n == 0 then return 0 end
    return sum(n - 1) + get()
  end
  assert(sum(300) == 45150)
end
