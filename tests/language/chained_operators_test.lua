-- The interpreter hands a float from one operator to the next in a machine register. Each random
-- sequence of operators must give what it gives when every step is a call of its own.
local expect = require "support.expect"

math.randomseed(16)
local NAMES, OPERATORS = {"a", "b", "c"}, {"+", "-", "*", "/", "+", "-", "*", "/", "%", "//", "^"}
local CONSTANTS = {"2", "0.5", "-3.25", "100000"}
local VALUES = {1.5, -0.25, 3.0, 0.75, 1e3, 7, "2.5"}

local function pick(list) return list[math.random(#list)] end
local function operand() return pick(math.random(4) == 1 and CONSTANTS or NAMES) end

local steps = {}
for _, operator in ipairs(OPERATORS) do steps[operator] = load("local x, y = ... return x " .. operator .. " y") end

-- NaNs are not told apart, since the order of a commutative operator's operands decides their sign.
local function show(succeeded, ...)
  if not succeeded then return "error" end
  return (("%q %q %q"):format(...))
end

for _ = 1, 60 do
  local chained, separate = {}, {}
  for i = 1, 6 do
    local target, left, operator, right = pick(NAMES), operand(), pick(OPERATORS), operand()
    chained[i] = ("%s = (%s) %s (%s)"):format(target, left, operator, right)
    separate[i] = ("%s = steps['%s'](%s, %s)"):format(target, operator, left, right)
  end
  local function compile(lines)
    return assert(load("local steps, a, b, c = ... " .. table.concat(lines, " ") .. " return a, b, c"))
  end
  local fast, slow = compile(chained), compile(separate)
  for _ = 1, 3 do
    local a, b, c = pick(VALUES), pick(VALUES), pick(VALUES)
    expect.results(show(pcall(fast, steps, a, b, c)))(show(pcall(slow, steps, a, b, c)))
  end
end

-- The second operator may still need a metamethod, on either side.
local object = setmetatable({}, {__sub = function(x, y) return type(x) .. " " .. type(y) end})
local function subtract(x) return x * x - object, object - x * x end
expect.results(subtract(0.5))("number table", "table number")

-- A hook that changes the float between the two operators is obeyed.
local function add_to_square(x)
  local square = x * x
  local sum = square + x
  return sum
end
debug.sethook(function()
  if debug.getlocal(2, 2) == "square" then debug.setlocal(2, 2, 10.0) end
end, "l")
local sum = add_to_square(0.5)
debug.sethook()
expect.results(sum)(10.5)
