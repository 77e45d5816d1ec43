-- A grammar whose captures call back into Lua.
local lpeg = require "lpeg"
local C, P, R, S, V = lpeg.C, lpeg.P, lpeg.R, lpeg.S, lpeg.V

local function apply(left, operator, right)
  if operator == "+" then return left + right elseif operator == "-" then return left - right end
  return left * right
end
local function chain(operand, operators) return lpeg.Cf(operand * lpeg.Cg(C(operators) * operand) ^ 0, apply) end
local calculator = P {
  "sum",
  sum = chain(V "product", S "+-"),
  product = chain(V "factor", P "*"),
  factor = R "09" ^ 1 / tonumber + "(" * V "sum" * ")",
} * -1

for n = 1, 500 do assert(calculator:match(("(%d+2)*3-%d"):format(n, n)) == 2 * n + 6) end
assert(calculator:match("1+") == nil)
assert(lpeg.Cs((P "a" / "bb" + 1) ^ 0):match(("ac"):rep(2000)) == ("bbc"):rep(2000))

-- A spawned isolate opens LPeg for itself.
local apolune, literal = require "apolune", lpeg.P
assert(select(2, assert(apolune.spawn(function() return lpeg.match(lpeg.P "a", "a") end):join())) == 2)
assert(select(2, assert(apolune.spawn(function() return (literal "a" ^ 1):match "aab" end):join())) == 3)
