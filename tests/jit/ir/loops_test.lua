-- What leaves a loop, and what stays in it.
local ir = require "support.ir"

local items = {1, 2, 3, 4, 5, 6, 7, 8}

-- Variables are unboxed: there is a phi for each payload, none for a tag, and no use of the stack.
ir.of(function(n) local sum = 0.0 for i = 1, n do sum = sum + i end return sum end, 8)
  .loop:count("PHI", 2):has "f* = PHI":lacks("GUARD", "LOAD", "STORE"):count("POLL", 1)
ir.of(function(n) local i = 0 while i < n do i = i + 1 end return i end, 8).loop:count("PHI", 1):lacks("GUARD", "LOAD")

-- A tag that settles in the first iteration is known in the rest.
ir.of(function(n) local sum = 0 for _ = 1, n do sum = sum + 0.5 end return sum end, 8)
  .loop:count("PHI", 2):lacks("GUARD", "TO_FLOAT")

-- Guards, loads and arithmetic that do not change are done in a peeled first iteration.
local code = ir.of(function(t, k) local sum = 0 for _ = 1, 8 do sum = sum + t.x * k end return sum end, {x = 2}, 3)
code.outside:has("exit WRONG_SHAPE", "MULTIPLY")
code.loop:lacks("GUARD", "LOAD", "MULTIPLY")

-- That includes finding globals and built-ins.
ir.of(function(n) local sum = 0.0 for i = 1, n do sum = sum + math.sqrt(i) end return sum end, 8)
  .loop:has "FLOAT_ROOT":lacks("FIND_SLOT", "GUARD", "LOAD")

-- A store in the loop keeps in it only what that store may change.
ir.of(function(a, b) for _ = 1, 8 do b.y = b.y + a.x end end, {x = 1}, {y = 1})
  .loop:count("LOAD", 1):count("STORE", 1):lacks "exit WRONG_SHAPE"

-- A counting loop checks its bounds before it starts, in either direction and with an offset.
code = ir.of(function(t, n) local sum = 0 for i = 1, n do sum = sum + t[i] end return sum end, items, 8)
code.outside:has "exit BOUNDS"
code.loop:lacks("exit NO_VALUE", "Table.array", "Table.array_length")
ir.of(function(t, n) local sum = 0 for i = n, 1, -1 do sum = sum + t[i] end return sum end, items, 8)
  .loop:lacks "exit NO_VALUE"
ir.of(function(t, k) local sum = 0 for i = 1, 4 do sum = sum + t[i + k] end return sum end, items, 2)
  .loop:lacks "exit NO_VALUE"
ir.of(function(t, n) for i = 1, n do t[i] = t[i] + 1 end end, {1, 2, 3, 4}, 4).loop:lacks "exit NO_VALUE"

-- An index that does not follow the loop's variable is checked each time.
ir.of(function(t, n) local sum = 0 for i = 1, n do sum = sum + t[i * i] end return sum end, items, 2)
  .loop:has "exit NO_VALUE"

-- A step of one needs no division to find the last value.
ir.of(function(n) local sum = 0 for i = 1, n do sum = sum + i end return sum end, 8).all:lacks "DIVIDE_UNSIGNED"

-- `pairs`, `next` and `ipairs` loops call nothing.
ir.of(function(t) local n = 0 for _, v in pairs(t) do n = n + v end return n end, {1, 2, a = 3})
  :calls_nothing().loop:has "NEXT":lacks("HELPER", "exit WRONG_CALLEE")
ir.of(function(t) local n = 0 for _, v in next, t do n = n + v end return n end, {1, 2, a = 3})
  :calls_nothing().loop:has "NEXT"
ir.of(function(t) local n = 0 for _, v in ipairs(t) do n = n + v end return n end, items)
  :calls_nothing().loop:lacks("HELPER", "exit WRONG_CALLEE")

-- A loop that calls out has its variables on the stack, but still knows their tags.
ir.of(function(n) local sum = 0 for i = 1, n do os.getenv "HOME" sum = sum + i end return sum end, 2)
  .loop:has "CALL_C":lacks "STORE [slot1.tag]"

-- The item of `ipairs` is unboxed, with its tag checked where it is read.
ir.of(function(t) local n = 0.0 for _, v in ipairs(t) do n = n + v end return n end, {0.5, 0.5})
  .loop:lacks("FLOAT_FROM_BITS", "Table.array")

-- A store does not read what it replaces, since the loop knows that there is no __newindex.
ir.of(function(t) for i = 1, 8, 2 do t[i] = true end end, {1, 2, 3, 4, 5, 6, 7, 8}).loop:has "STORE":lacks "LOAD"
