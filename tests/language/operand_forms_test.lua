-- An operand may be a register, a constant or an immediate, on either side, and each form has its
-- own instruction. For seeded random operands, all forms must agree with the register form.
local OPERATORS = {"+", "-", "*", "/", "//", "%", "^", "&", "|", "~", "<<", ">>",
                   "<", "<=", ">", ">=", "==", "~=", ".."}
local LITERALS = {"1", "2", "-1", "-2", "63", "-64", "127", "128", "-127", "-128", "129", "70000",
                  "0x7fffffffffffffff", "1.0", "-3.0", "0.5", "128.0", "1e100", "'7'", "'x'"}

-- Every metamethod reports its event and its operands, with their number subtypes.
local spy_events, spy, last_call = {}, {}, nil
for event in ("add sub mul div idiv mod pow band bor bxor shl shr lt le concat"):gmatch("%a+") do
  spy_events["__" .. event] = function(a, b)
    last_call = ("%s(%q, %q)"):format(event, rawequal(a, spy) or a, rawequal(b, spy) or b)
    return true
  end
end
setmetatable(spy, spy_events)
local VALUES = {0, 1, -7, 64, math.mininteger, 0.0, 2.0, -2.5, math.huge, 0 / 0, "3", spy, spy}

local function outcome(f, ...)
  last_call = ""
  local ok, result = pcall(f, ...)
  return ok and ("%q %s"):format(result, last_call) or "error"
end

math.randomseed(54)
local function pick(list) return list[math.random(#list)] end
for _ = 1, 400 do
  local operator, literal = pick(OPERATORS), pick(LITERALS)
  local constant, general, on_right, on_left = assert(load(([[
    return K, function(a, b) return a OP b end,
           function(a) return a OP (K) end, function(b) return (K) OP b end
  ]]):gsub("%u+", {K = literal, OP = operator})))()
  for _ = 1, 4 do
    local value = pick(VALUES)
    if outcome(on_right, value) ~= outcome(general, value, constant) or
       outcome(on_left, value) ~= outcome(general, constant, value) then
      error(("%s with %s and %s"):format(operator, literal, value))
    end
  end
end
