-- Compiled operators agree with the interpreter, with the right operand a variable or a constant,
-- over the values where the processor differs from Lua.
local jit = require "support.jit"

local integers = {0, 1, -1, 2, 3, 7, -7, 10, 63, 64, -64, 255, 1000003, 1 << 31, 1 << 32, (1 << 53) + 1,
                  math.maxinteger, math.mininteger, math.mininteger + 1}
local floats = {0.0, -0.0, 0.5, 2.0, -3.0, 2.0 ^ 53, 2.0 ^ 63, -2.0 ^ 63, 1 / 0, -1 / 0, 0 / 0}
local operators = {"+", "-", "*", "/", "//", "%", "^", "&", "<<", ">>", "==", "<", "<=", ">"}

local function outcome(operation, a, b)
  local ok, result = pcall(operation, a, b)
  return ok and (result ~= result and "nan" or ("%q"):format(result)) or "error"
end

math.randomseed(2024)
local function pick(values) return values[math.random(#values)] end

local compiled = jit.counted(function()
  for trial = 1, 120 do
    local operator = operators[trial % #operators + 1]
    local lefts, rights = pick {integers, integers, floats}, pick {integers, integers, floats}
    local constant = ("%q"):format(pick(rights))
    local source = ("local a, b = ... return a %s %s"):format(operator, pick {"b", "(" .. constant .. ")"})
    local operation = load(source, "=" .. trial)
    for _ = 1, 12 do
      local a, b = pick(lefts), pick(rights)
      local expected, actual = jit.interpreted(outcome, operation, a, b), outcome(operation, a, b)
      assert(actual == expected, ("%s with %q, %q: %s, not %s"):format(source, a, b, actual, expected))
    end
  end
end)["jit.compiled"]
assert(compiled >= 120 or not jit.is_eager)

-- Division by a constant is a multiplication.
for _, divisor in ipairs {3, 5, 6, 7, 10, 641, 1000003, (1 << 32) + 1, (1 << 62) + 1, math.maxinteger} do
  local divide = load(("local n = ... return n // %d, n %% %d"):format(divisor, divisor))
  for trial = 1, 60 do
    local n = integers[trial] or math.random(0) // divisor * divisor + trial % 3 - 1
    local quotient, remainder = divide(n)
    assert(remainder >= 0 and remainder < divisor and quotient * divisor + remainder == n)
    assert((quotient < 0) == (n < 0))
  end
end
