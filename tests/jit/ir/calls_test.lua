-- Inlining of functions, closures, iterators and metamethods, and the calls that remain.
local ir = require "support.ir"

local function square(x) return x * x end
local function cube(x) return x * square(x) end

-- A callee is inlined behind a guard of its id, and so are its own callees. No frame is written.
ir.of(function(x) return square(x) + 1 end, 3)
  :has("MULTIPLY", "function_id(*"):calls_nothing():lacks("STORE [slot1.*", "STORE [slot2.*")
ir.of(function(x) return cube(x) + 1 end, 3):count("MULTIPLY", 2):calls_nothing()

-- The same callee is checked once, and constants fold into it.
ir.of(function(x) return square(x) + square(x + 1) end, 3):count("function_id(*", 1)
ir.of(function() return square(7) + 1 end):has "STORE *, 50":lacks "MULTIPLY"

-- A tail call, a call in the last argument, and a call with several results.
local function divide(a, b) return a // b, a % b end
ir.of(function(x) return square(x) end, 3):has "MULTIPLY":calls_nothing()
ir.of(function(x) return square(square(x)) + 1 end, 3):count("MULTIPLY", 2):calls_nothing()
ir.of(function(x) local q, r = divide(x, 8) return q + r end, 30):calls_nothing():lacks "MOVE_VALUES"

-- Several callees at one site.
local callees, turn = {square, cube}, 0
ir.of(function(x) turn = turn % 2 + 1 return callees[turn](x) + 1 end, 3):count("MULTIPLY", 3):calls_nothing()

-- A method, found through its class.
local Point = {}
Point.__index = Point
function Point:norm() return self.x * self.x end
local point = setmetatable({x = 3}, Point)
ir.of(function(p) return p:norm() + 1 end, point):has("LOOKUP", "MULTIPLY"):lacks "Closure.function_id":calls_nothing()

-- Closures of one function share its id, so any of them will do.
local function scaler(k)
  return function(x) return k * x end
end
local scalers = {scaler(1), scaler(2), scaler(3), scaler(4), scaler(5)}
ir.of(function(x) turn = turn % 5 + 1 return scalers[turn](x) + 1 end, 3):count("function_id(*", 1):calls_nothing()

-- A closure that is made here is inlined in a function that has met too many to name.
local function apply(f, x) return f(x) + 1 end
for _, f in ipairs {square, cube, divide, scalers[1], math.abs} do pcall(apply, f, 1) end
ir.of(function(x)
  return (apply(function(y) return y * y end, x))
end, 3):has "MULTIPLY":lacks "ALLOCATE".all:calls_nothing()

-- An iterator that is written in Lua.
local function step(last, i) if i < last then return i + 1 end end
ir.of(function(n) local sum = 0 for i in step, n, 0 do sum = sum + i end return sum end, 8)
  :calls_nothing().loop:lacks("GUARD", "LOAD")

-- A short recursive function is inlined in itself once, and the calls that remain are direct.
local function depth(n) if n == 0 then return 0 end return depth(n - 1) + 3 end
ir.of(depth, 4):count("ADD *, 3", 2):count("CALL_CLOSURE", 1):lacks "CALL_OTHER"

-- A C function is called with no dispatch on its kind.
ir.of(function(name) return (os.getenv(name)) end, "HOME"):has "CALL_C":lacks "CALL_OTHER"

-- Metamethods of operators.
local Box = {}
Box.__add = function(a, b) return a.n * b.n end
Box.__lt = function(a, b) return a.n < b.n end
Box.__eq = function(a, b) return a.n == b.n end
Box.__unm = function(a) return -a.n end
Box.__len = function(a) return a.n end
local five, seven = setmetatable({n = 5}, Box), setmetatable({n = 7}, Box)
ir.of(function(a, b) return a + b end, five, seven):has "MULTIPLY":calls_nothing()
ir.of(function(a, b) return a < b, a == b end, five, seven):calls_nothing()
ir.of(function(a) return -a, #a end, five):calls_nothing()

-- Those of indexing and calling, the last in a tail call too.
local Proxy = {}
Proxy.__index = function(_, key) return key end
Proxy.__newindex = function(_, _, value) five.n = value * value end
Proxy.__call = function(_, x) return x * x end
local proxy = setmetatable({}, Proxy)
ir.of(function(p) return p.name end, proxy):has 'STORE *"name"'.all:calls_nothing()
ir.of(function(p, i) return p[i] end, proxy, 3):lacks "HELPER".all:calls_nothing()
ir.of(function(p, x) p.name = x end, proxy, 3):has "MULTIPLY".all:calls_nothing()
ir.of(function(p, x) p[1] = x end, proxy, 3):has "MULTIPLY".all:calls_nothing()
ir.of(function(p, x) return p(x) + 1 end, proxy, 3):has "MULTIPLY".all:calls_nothing()
ir.of(function(p, x) return p(square(x)) end, proxy, 3):count("MULTIPLY", 2).all:calls_nothing()

-- One guard shows that an empty proxy lacks every name.
ir.of(function(p) return p.name, p.other end, proxy):count("shape{}", 1)
  :lacks('FIND_SLOT *"name"', "Userdata.metatable")

-- Several metamethods at one site.
local Other = {}
Other.__index = function(_, key) return #key * turn end
Other.__call = function(_, x) return x * turn end
Other.__add = function(a) return a.n end
local kinds = {proxy, setmetatable({}, Other)}
ir.of(function() turn = turn % 2 + 1 return kinds[turn].name end):count("function_id(*", 2).all:calls_nothing()
ir.of(function(x) turn = turn % 2 + 1 return kinds[turn](x) end, 3):count("MULTIPLY", 2).all:calls_nothing()
local operands = {five, kinds[2]}
ir.of(function() turn = turn % 2 + 1 return operands[turn] + seven end):has "MULTIPLY".all:calls_nothing()

-- An object that a callable class makes need not be made.
local Class = setmetatable({}, {__call = function(class, ...)
  local x, y = ...
  return setmetatable({x = x, y = y}, class)
end})
ir.of(function(x) return Class(x, 2).y + x end, 3):lacks "ALLOCATE".all:calls_nothing()
ir.of(function(x) return Class(x, 2) end, 3):count("ALLOCATE", 1).all:calls_nothing()

-- Equality of two values of any type takes no helper where both are nil.
local values = {false, five}
ir.of(function(x) turn = turn % 3 + 1 return values[turn] == x end, nil):has "BELOW_EQUAL *, TRUE":lacks "HELPER"

-- The varargs of an inlined function are ordinary values.
local function second(...) local _, b = ... return b + select("#", ...) end
local function forward(...) return second(...) + 0 end
ir.of(function(x) return forward(x, 10, x) + 1 end, 3):has "STORE *, 14":lacks "MOVE_VALUES":calls_nothing()

-- In a function that is not inlined, a few are read in place.
ir.of(function(...) local a, b = ... return a + b end, 1, 2):lacks "MOVE_VALUES":calls_nothing()

-- A typed C function is called with no frame, and only its signature is checked.
local typed = require "typed"
local twice, half = typed.twice, typed.half
ir.of(function(x) return twice(x) + 1 end, 3):has "CALL_TYPED":calls_nothing()
ir.of(function(n) local sum = 0.0 for _ = 1, n do sum = half(sum) end return sum end, 8)
  .loop:has("f* = CALL_TYPED", "f* = PHI"):lacks("GUARD", "LOAD")

-- One guard of an inherited method's id says both that it is a Lua function and which.
local Shape = {}
function Shape:area() return self.side * self.side end
ir.of(function(shape) return shape:area() + 1 end, setmetatable({side = 2}, {__index = Shape}))
  :count("GUARD EQUAL *, function_id(*", 1):lacks "GUARD ABOVE_EQUAL":calls_nothing()
