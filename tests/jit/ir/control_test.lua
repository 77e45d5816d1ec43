-- Comparisons, branches, and code that is left out.
local ir = require "support.ir"

-- What nothing uses is removed.
ir.of(function(a, b) local _ = a * b return a end, 3, 4):lacks "MULTIPLY"
ir.of(function(t) local _ = t.x return 1 end, {x = 1}):lacks "cell.payload"

-- A branch that has never run is an exit.
ir.of(function(x) if x < 0 then return x * x end return x end, 1).all:has "exit NEVER_RAN":lacks "MULTIPLY"

-- A condition that is constant, or that has been tested already, is not tested.
ir.of(function(x) local on = true if on then return x + 1 end return x - 1 end, 1).all:lacks("BRANCH", "NEVER_RAN")
ir.of(function(a, b) if a < b then if a < b then return 1 end end return 2 end, 1, 2).all:count("LESS", 1)

-- Where two paths meet, what was known before they parted still is, and only what differs has a phi.
local turn = 0
ir.of(function(t, x)
  turn = turn ~ 1
  local y = t.a
  if turn == 0 then y = y + x else y = y - x end
  return y + t.a
end, {a = 1}, 2):count("PHI", 1):count("exit WRONG_SHAPE", 1)

-- A phi that would repeat another is dropped.
ir.of(function(x)
  turn = turn ~ 1
  local a, b = 1, 1
  if turn == 0 then a, b = x + 1, x + 1 end
  return a * b
end, 2):count("PHI", 1)

-- Strings are compared by address and hash, and only a match of hashes calls a helper.
ir.of(function(s) return s == "yes" end, "no"):has 'hash("yes")':lacks "HELPER".all:has "STRING_EQUAL"

-- Tables and numbers are compared in line.
ir.of(function(a, b) return a == b end, {}, {}):lacks "HELPER":calls_nothing()
ir.of(function(a, b) return a < b end, 1, 2.5):has "FLOAT_LESS":lacks "HELPER":calls_nothing()

-- Strings are ordered and joined by helpers, which need no frame.
ir.of(function(a, b) return a < b end, "a", "b"):has "STRING_COMPARE":calls_nothing()
ir.of(function(a, b) return a .. b .. a end, "a", "b"):count("STRING_CONCAT", 1):calls_nothing()

-- Variables stay off the stack, and a function that calls nothing does not poll as it returns.
ir.of(function(x) local a = x + 1 local b = a * a return b + a end, 1)
  :lacks("STORE [slot1.*", "STORE [slot2.*", "exit RETURN_POLL")
