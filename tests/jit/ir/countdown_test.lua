-- Code that runs under a count hook keeps its countdown once for each stretch of instructions.
local ir = require "support.ir"

local function polynomial(x) return ((x * 3 + 2) * x + 5) * x + 7 end
local code = ir.counting(polynomial, 2)
code:count("GUARD * COUNTDOWN", 1):count("STORE * lua_State.hook_countdown", 1)

-- A thread with no hook has code of its own.
ir.of(polynomial, 2).all:lacks "lua_State.hook_countdown"

-- Inlined calls are part of the stretch, and counting is in the way of no hoisting.
local function area(box) return box.width * box.height end
local function total(box, count)
  local sum = 0
  for _ = 1, count do sum = sum + area(box) end
  return sum
end
local loop = ir.counting(total, {width = 2, height = 3}, 10).loop
loop:calls_nothing():lacks "Table.shape"
loop:count("GUARD * COUNTDOWN", 1):count("STORE * lua_State.hook_countdown", 1)

-- Of two paths that meet, only the longer pays.
local function adjust(x)
  if x > 0 then x = x * 2 + 1 end
  return x + 1 + x
end
local turn = 0
local function alternate() turn = 1 - turn return adjust(turn) + 1 end
ir.counting(alternate):count("GUARD * COUNTDOWN", 1):count("STORE * lua_State.hook_countdown", 2)
