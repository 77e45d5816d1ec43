-- A host may unmask floating-point exceptions, so we raise none but those of the program's own
-- arithmetic. None of the cases here raises one on PUC Lua.
local jit = require "support.jit"
local flags = require "float_flags"

local nan = string.unpack("<d", "\0\0\0\0\0\0\xf8\x7f")

do -- This is first so that the compile thread inherits the traps. No call takes the branch meanwhile.
  local function folded(is_taken)
    local zero, huge, infinity, tiny = 0.0, 1e308, 1e999, 5e-324
    if is_taken then return zero / zero, huge / zero, huge * huge, huge + huge, infinity - infinity, 1 / tiny end
    return 0
  end
  folded(true)
  flags.trap(true)
  local growth = jit.counted(function()
    for _ = 1, 20000 do pcall(folded, false) end
    require("apolune").flush()  -- which waits for the compile thread
  end)
  flags.trap(false)
  assert(growth["jit.compiled"] > 0 or not jit.is_eager, "nothing was compiled")
  for _ = 1, 3 do folded(true) end
  flags.take()
  folded(true)
  assert(flags.take() == "izo", "the program's own exceptions are not folded away")
end

local large = {0x1p63, -0x1p63, -0x1.0000000000001p63, 0x1p64, 1e300, -1e300, math.huge, -math.huge}
local large_or_nan = {nan, table.unpack(large)}

for _, case in ipairs {
  {"return (math.floor(x))", large}, {"return (math.ceil(x))", large}, {"return (math.tointeger(x))", large_or_nan},
  {"for _ = 1, x do break end", large}, {"for _ = 1, x, -1 do break end", large},
  {"return x | 1", large_or_nan}, {"return 1 << x", large_or_nan}, {"return ~x", large_or_nan},
  {"return x == integer", large_or_nan}, {"return x ~= 0.5", large_or_nan}, {"return x < integer", large},
  {"return (math.max(x, integer))", large}, {"return (math.abs(x))", large_or_nan},
  {"return ({1, 2})[x]", large}, {"local t = {} t[x] = 1", large}, {"return x // 1", large_or_nan},
  {"return x % 256", {5e-324, 1e-307, 1e308}}, {"return x % 0.1", {5e-324, 1e308}}, {"return 1e300 % x", {1e-300}},
  {"return x % 3", {0x1p63, 1e300, -1e300}}, {"return 3 % x", large}, {"return x / 4", large_or_nan},
} do
  for i, value in ipairs(case[2]) do
    -- Each value gets code of its own, which has met only ordinary ones.
    local action = load(("local x, integer = ... %s -- %d"):format(case[1], i))
    local function warm() for _ = 1, 3 do assert(pcall(action, 2.0, 3)) end end
    assert(jit.counted(warm)["jit.compiled"] > 0 or not jit.is_eager, "nothing was compiled")
    flags.take()
    pcall(action, value, 3)
    assert(flags.take() == "", ("%s raises for %a"):format(case[1], value))
  end
end

do -- A function's numerals are read again when it is first called.
  local late = load "return function() return 1e999, 5e-324 end" ()
  flags.take()
  flags.trap(true)
  local growth = jit.counted(late)
  flags.trap(false)
  assert(growth["bytecode.lazy"] > 0 and flags.take() == "")
end

do -- A fast loop does not narrow a float for a branch that it never takes.
  local Single = require("apolune.ffi").typeof "float"
  local count = load [[
    local items, x, Single = ...
    local total = Single(0) > 0 and 1 or 0
    for i = 1, #items do
      if items[i] > 0 and Single(x) > 0 then total = total + 1 end
    end
    return total]]
  local mixed, zeros = {}, {}
  for i = 1, 100 do mixed[i], zeros[i] = i % 2, 0 end
  jit.settle(count, mixed, 1.5, Single)
  flags.take()
  assert(count(zeros, 1e300, Single) == 0 and flags.take() == "")
end
