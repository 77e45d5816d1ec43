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

-- An operator that has met only an integer with a float is inlined where one value is both.
for _, operator in ipairs {"+", "-", "*", "%", "//"} do
  for _, mixed in ipairs {{3, 0.5}, {0.5, 3}} do
    local operate, with_itself = load(([[
      local function operate(a, b, goes_on) if goes_on then return a %s b end end
      return operate, function(t) local v = t[t.key] return (operate(v, v, t.goes_on)) end]]):format(operator),
      "=" .. mixed[1])()
    local t = {key = "x", goes_on = false}
    for round = 1, 40 do
      t.x = round % 2 == 0 and 3 or "text"
      assert(pcall(operate, mixed[1], mixed[2], true) and pcall(with_itself, t))
    end
    t.goes_on = true
    assert(math.type(select(2, pcall(with_itself, t))) == "integer", operator)
  end
end
