-- When code is compiled, replaced and refused.
local jit = require "support.jit"
local expect = require "support.expect"

if os.getenv "APOLUNE_HAS_JIT" == "0" then return assert(jit.counted(os.clock)["jit.compiled"] == 0) end

do -- The background thread compiles a loop while it runs.
  local output = expect.output([[
    local stats, laps = require("apolune").stats, 0
    repeat laps = laps + 1 until laps % 100 == 0 and stats()["jit.loops"] > 0
    io.write "done"]], nil, "APOLUNE_OPTIONS=")
  assert(output == "done", output)
end

do -- Feedback that keeps widening ends in code that no longer fails.
  local values = {1, 2.5, "3", setmetatable({}, {__add = function() return 0 end})}
  local function add(a, b) return a + b end
  local function add_all()
    for _, a in ipairs(values) do
      for _, b in ipairs(values) do add(a, b) end
    end
  end
  jit.settle(function() add(1, 2) end)
  local growth = jit.counted(function() for _ = 1, 200 do add_all() end end)
  assert(growth["jit.replaced"] > 0 or not jit.is_eager)
  jit.stays(function() add_all() end)
end

do -- More live values than there are registers and spill slots.
  local names, lines = {}, {}
  for i = 1, 180 do
    names[i] = "v" .. i
    lines[i] = ("v%d = v%d + v%d * 0.5"):format(i, i, i % 180 + 1)
  end
  local source = ("local %s = %s for _ = 1, ... do %s end return v1 + v180"):format(
    table.concat(names, ","), ("1.0,"):rep(179) .. "1.0", table.concat(lines, " "))
  local crowded = load(source)
  local expected = crowded(1)
  local growth = jit.counted(jit.settle, function() assert(crowded(1) == expected and crowded(3) > expected) end)
  assert(growth["jit.refused"] == 0)
end

if jit.is_eager then -- A function past the documented length is refused, and it still runs.
  local function adder(length) return load("local x = ... " .. ("x = x + 1 "):rep(length) .. "return x") end
  -- Forced exits give every instruction a guard, and the longest would pass the ceiling on memory.
  for length, refusals in pairs {[jit.forces_exits and 10000 or 65000] = 0, [66000] = 1} do
    local add = adder(length)
    local growth = jit.counted(function() for i = 1, 4 do assert(add(i) == length + i) end end)
    assert(growth["jit.refused"] == refusals)
    if refusals > 0 and jit.keeps_code and not jit.forces_exits then
      expect.error("part of it is interpreted", jit.stays, function() add(1) end)
    end
  end
end

if jit.is_eager and not jit.forces_exits then -- A long template calls helpers, which keeps its code small.
  local function bytes_for_each(count)
    local render = load("local o = ... " .. ("o[#o + 1] = 'text' "):rep(count) .. "return #o")
    return jit.counted(function() for _ = 1, 4 do assert(render {} == count) end end)["jit.code_bytes"] / count
  end
  local short, long = bytes_for_each(100), bytes_for_each(900)
  assert(long > 10 and long < short * 0.7, long .. " against " .. short)
end

for what, text in pairs {ir = "IR of function", code = "code of function", exits = "had an unseen type"} do
  local log = expect.output("local function f(x) return x + 1 end for i = 1, 9 do f(i) end f(0.5)", nil,
                            "APOLUNE_OPTIONS='--jit=eager --dump=" .. what .. "'")
  assert(log:find(text, 1, true), log)
end
