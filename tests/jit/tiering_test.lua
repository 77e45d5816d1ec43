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

-- The rest choose their own options, so one mode is enough for them.
if (os.getenv "APOLUNE_OPTIONS" or "") ~= "" then return end

do -- A chunk with a loop in it is compiled whole once it is called often, and not only from the loop.
  local output = expect.output([[
    local stats, chunk = require("apolune").stats, load "local s = 0 for i = 1, 100 do s = s + i end return s"
    for _ = 1, 2000 do assert(select(2, xpcall(chunk, print)) == 5050) end
    io.write(stats()["jit.compiled"] - stats()["jit.loops"])]], nil, "APOLUNE_OPTIONS=--no-threads")
  assert(tonumber(output) >= 1, output)
end

do -- A long function must run more often than a short one before it is compiled.
  local output = expect.output([[
    local stats = require("apolune").stats
    for _, length in ipairs {1, 2000} do
      local f, laps = load("local x = ... " .. ("x = x + 1 "):rep(length) .. "return x"), 0
      local before, hundred = stats()["jit.compiled"], ("1"):rep(100)
      repeat laps = laps + 1 hundred:gsub(".", f) until stats()["jit.compiled"] > before
      io.write(laps, " ")
    end]], nil, "APOLUNE_OPTIONS=--no-threads")
  local short, long = output:match "(%d+) (%d+)"
  assert(tonumber(long) > 2 * tonumber(short), output)
end

do -- A loop with a long body is compiled after fewer iterations than one with a short body.
  local output = expect.output([[
    local stats = require("apolune").stats
    for _, length in ipairs {1, 100} do
      local loop = load("local x = 0 for _ = 1, 2000 do " .. ("x = x + 1 "):rep(length) .. "end")
      local before = stats()["jit.loops"]
      loop()
      io.write(stats()["jit.loops"] - before, " ")
    end]], nil, "APOLUNE_OPTIONS=--no-threads")
  assert(output == "0 1 ", output)
end

do -- Loops that are interpreted only because of exits get no entries: the code that exits is replaced.
  local output = expect.output([[
    local stats = require("apolune").stats
    local f = load("return function(...) local x = ... " .. ("x = x * 3 % 7 "):rep(150) ..
             "for i = 1, 200 do x = x + i end end")()
    local function run(x, count) for _ = 1, count do xpcall(f, print, x) end end
    run(1, 100)
    local before = stats()
    run(0.5, 120)
    local after = stats()
    io.write(after["jit.replaced"] - before["jit.replaced"], " ", after["jit.loops"] - before["jit.loops"])]],
    nil, "APOLUNE_OPTIONS='--no-threads --keep-feedback'")
  assert(output == "1 0", output)
end

do -- Behind a long compilation, calls stop entering code that fails, and what has stopped running is dropped.
  local output = expect.output([[
    local stats, round = require("apolune").stats, 0
    local function run(f, count) for _ = 1, count do xpcall(f, print, 1) end end
    repeat
      round = round + 1
      local failing = load(("local x = ... return x + %d"):format(round))
      local before = stats()["jit.compiled"]
      repeat run(failing, 5000) until stats()["jit.compiled"] > before
      local long = load(("local t = {0} for _ = 1, 4e5 do if t[1] < %d then %s end end")
        :format(round, ("t[1] = t[1] + 1 "):rep(8000)))
      long()
      -- Only a function that stops soon after it has asked for code is dropped, so the counts vary.
      for count = 100, 5000, 100 do run(load(("return %d, %d"):format(round, count)), count) end
      for _ = 1, 1000 do xpcall(failing, print, 0.5) end
      require("apolune").flush()
    until stats()["jit.dropped"] > 0 and stats()["jit.shunned"] > 0
    io.write "done"]], nil, "APOLUNE_OPTIONS=")
  assert(output == "done", output)
end
