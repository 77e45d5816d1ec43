-- Upvalues that nothing can assign are known by their content ids.
local ir = require "support.ir"

-- Constants and built-ins are the id itself, even while the variable is on the stack.
local SIZE, NOTHING, IS_VERBOSE, floor = 8, nil, false, math.floor
ir.of(function(x) return x % SIZE end, 3):has("Upvalue.content", "AND *, 7"):lacks "Upvalue.location"
ir.of(function(x) return x == NOTHING end, {}):lacks("Upvalue.location", "MULTIPLY")
ir.of(function(x) if IS_VERBOSE then x = x * x end return x end, 3):lacks("Upvalue.location", "BRANCH")
ir.of(function(x) return (floor(x + 1)) end, 3):calls_nothing():lacks("Upvalue.location", "builtin(*")

-- Any other value is read from the upvalue once that is closed, with no test of its tag or function.
local function module()
  local weights, later = {3}, nil
  local function square(x) return x * x end
  local function weigh(x) return square(x) + weights[1] end
  local function defer(x) return later(x) + 1 end
  later = square
  return weigh, defer
end
local weigh, defer = module()
ir.of(weigh, 3):has("Upvalue.closed.as", "MULTIPLY"):lacks("Upvalue.location", "Closure.function_id")
ir.of(defer, 3):has "MULTIPLY":lacks("Upvalue.location", "Closure.function_id")

-- So are the globals.
ir.of(function() return _VERSION end):has "Upvalue.closed.as":lacks "Upvalue.location"

-- A store to another upvalue leaves them hoisted.
local function summer(list)
  local last
  return function(n) for i = 1, n do last = list[i] end return last end
end
ir.of(summer {{}, "b", 3}, 3).loop:lacks("Upvalue.content", "Upvalue.closed.as")

-- A variable that a closure assigns is a cell.
local count = 0
ir.of(function() count = count + 1 end):has "Upvalue.location":lacks "Upvalue.content"
