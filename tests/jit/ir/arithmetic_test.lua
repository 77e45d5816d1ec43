-- Folding, cheaper forms of operations, and arithmetic on the types that were seen.
local ir = require "support.ir"

-- Each operand's tag is checked once, and only the type that was seen is compiled.
ir.of(function(a, b) return (a + b) * a end, 1, 2)
  :count("exit WRONG_TYPE", 2):has("ADD", "MULTIPLY").all:lacks("FLOAT_ADD", "BRANCH"):calls_nothing()
ir.of(function(a, b) return (a + b) * a end, 1.5, 2.5)
  :has("FLOAT_ADD", "FLOAT_MULTIPLY").all:lacks("TO_FLOAT", "BRANCH"):calls_nothing()

-- Constants fold through variables, which the front end leaves alone.
ir.of(function() local a, b = 6, 7 return a * b - a // 2 % b end):has "STORE *, 39":lacks("MULTIPLY", "GUARD")
ir.of(function() local a, b = 1.5, 2 return a * b + a end):has "STORE *, 4.5":lacks("FLOAT_ADD", "TO_FLOAT")

-- But not if the operation raises a floating-point exception.
ir.of(function() local a, b = 1.0, 0.0 return a / b end):has "FLOAT_DIVIDE"

-- Identities, and constants that are added one after another.
ir.of(function(x) return ((x + 0) * 1 | 0) & -1 end, 5):lacks("ADD", "MULTIPLY", "SHIFT_LEFT", "OR", "AND")
ir.of(function(x) return x + 1 + 2 - 10 end, 5):count("ADD", 1):has "ADD *, -7":lacks "SUBTRACT"

-- A value is computed once, whichever side its constant is on.
ir.of(function(a, b) return a * b + a * b end, 3, 4):count("MULTIPLY", 1)
ir.of(function(x) local k = 3 return k * x + x * k end, 5):count("MULTIPLY", 1)

-- Powers of two.
ir.of(function(x) return x * 8 end, 5):has "SHIFT_LEFT *, 3":lacks "MULTIPLY"
ir.of(function(x) return x // 8 end, 5):has "SHIFT_SIGNED *, 3":lacks("FLOOR_DIVIDE", "MULTIPLY_HIGH")
ir.of(function(x) return x % 8 end, 5):has "AND *, 7":lacks("MODULO", "MULTIPLY_HIGH")
ir.of(function(x) return x / 4 end, 1.5):has "FLOAT_MULTIPLY *, 0.25":lacks "FLOAT_DIVIDE"
ir.of(function(x) return x / 3 end, 1.5):has "FLOAT_DIVIDE"

-- Division by any other constant is a multiplication, and a square is one too.
ir.of(function(x) return x // 7, x % 7 end, 50):count("MULTIPLY_HIGH", 1):lacks("FLOOR_DIVIDE", "MODULO")
ir.of(function(x) return x ^ 2 end, 1.5):has "FLOAT_MULTIPLY":lacks "HELPER"

-- A shift by a constant needs no test of its distance, and an odd distance is out of the way.
ir.of(function(x) return x << 3 end, 5).all:lacks "BRANCH"
ir.of(function(x, n) return x << n end, 5, 3):has "SHIFT_LEFT":lacks "SHIFT_RIGHT"

-- A float is loaded straight into a float register.
ir.of(function(t) return t.x * t.x end, {x = 1.5}):has "f* = LOAD":lacks "FLOAT_FROM_BITS"

-- Processors differ in what they make of a float that no integer is near, so none gets to convert
-- one: a guard has found its exponent to be below 63 first.
local in_range = "GUARD BELOW *, 1086"
ir.of(function(x) return (math.floor(x)) end, 1.5):has_in_order(in_range, "TRUNCATE")
ir.of(function(x) return (math.ceil(x)) end, 1.5):has_in_order(in_range, "TRUNCATE")
ir.of(function(x) return x | 1 end, 2.0):has_in_order(in_range, "TRUNCATE")
ir.of(function(x) for _ = 1, x do end end, 2.5):has_in_order(in_range, "TRUNCATE")

-- The usual cases of float `%`, `//` and powers of two need no call.
ir.of(function(x) return x % 8 end, 20.5):has "ROUND_DOWN":lacks("HELPER", "FLOAT_DIVIDE")
ir.of(function(x, y) return x % y end, 20.5, 0.3):has "FLOAT_DIVIDE":lacks "HELPER"
ir.of(function(x, y) return x // y end, 20.5, 3.0).all:lacks "HELPER"
ir.of(function(n) return 2 ^ n + 256 ^ n end, 3):has "SHIFT_LEFT":lacks "HELPER"

-- The greater of two integers is chosen with no branch.
ir.of(function(x, y) return math.max(x + 1, y + 1) + 1 end, 1, 2):has "SELECT":lacks "BRANCH LESS"

-- A number of either subtype has its tag tested once for a whole expression, and needs no barrier.
local numbers, turn = {1, 0.5}, 0
ir.of(function(t) turn = turn % 2 + 1 t.x = (numbers[turn] * 3 + 1) * 5 end, {x = 0})
  :count("BRANCH *INTEGER", 1):lacks "BARRIER"

-- That goes on into a built-in which has code for each subtype.
local abs = math.abs
ir.of(function(t) turn = turn % 2 + 1 t.x = abs(numbers[turn] - 3) end, {x = 0}):count("BRANCH *INTEGER", 1)

-- Of two such numbers, each has its tag tested once on any path.
local step = 0
ir.of(function(t) step = (step + 1) % 4 t.x = numbers[step % 2 + 1] + numbers[step // 2 + 1] end, {x = 0})
  :count("BRANCH *INTEGER", 3)
