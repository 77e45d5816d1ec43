-- Code that odd data has made general becomes specific again once that data has gone. Forgetting goes by the
-- clock, so each test waits on a counter, and none limits how long that takes.
local apolune = require "apolune"
local expect = require "support.expect"
local jit = require "support.jit"

-- The other modes forget nothing, or everything.
local options = os.getenv "APOLUNE_OPTIONS" or ""
if options:find "%-%-jit=" or options:find "stress" then return end

local function count(name) return apolune.stats()[name] end

local LIBRARY = [[
local function cost(item) return item.price * item.count end
return function(items)
  local sum = 0
  for i = 1, #items do sum = sum + cost(items[i]) end
  return sum
end]]

local TENANT = [[
local library, name, is_odd = ...
local total, items = load(library, name)(), {}
for i = 1, 200 do
  items[i] = is_odd and ({ { price = 1, count = 2.5 }, { count = 1, price = "3" }, { a = 1, price = 1, count = 1 },
    { b = 1, price = 1, count = 1 }, { c = 1, price = 1, count = 1 } })[i % 5 + 1] or { price = i + 0.5, count = i }
end
return function() for _ = 1, 200 do total(items) end end]]

local function tenant(name, is_odd) return load(TENANT)(LIBRARY, name, is_odd) end

-- Specific code fails a guard on odd data, and general code does not.
local function is_specific(odd)
  return jit.counted(odd)["jit.deopts"] > 0
end

local function make_general(odd)
  local calm = 0
  repeat calm = is_specific(odd) and 0 or calm + 1 until calm == 20
end

local function run_until_forgotten(action)
  local before = count "jit.forgotten"
  repeat action() until count "jit.forgotten" > before
  for _ = 1, 20 do action() end
end

do -- A tenant that has gone, while its script is still held. The callee is forgotten with its caller.
  local odd, clean = tenant("=departed", true), tenant("=departed", false)
  local function request() clean() collectgarbage() end
  repeat
    make_general(odd)
    run_until_forgotten(request)
  until is_specific(odd)
  assert(count "jit.forgotten" >= 2 and count "jit.forgotten_freed" > 0)
end

do -- A phase that has gone, in a loop that never collects: the compile thread holds the inspections.
  local odd, clean = tenant("=phase", true), tenant("=phase", false)
  collectgarbage "stop"
  local collections = count "gc.minor" + count "gc.major"
  make_general(odd)
  run_until_forgotten(clean)
  assert(count "gc.minor" + count "gc.major" == collections)
  collectgarbage "restart"
end

do -- Two tenants that take turns. All that is compiled again is paid for from a hundredth of the CPU time.
  local odd, clean = tenant("=turns", true), tenant("=turns", false)
  local function turn() odd() clean() collectgarbage() end
  for _ = 1, 3 do run_until_forgotten(turn) end
  local least_cost_seconds = 50e-6
  assert(count "jit.forgotten" * least_cost_seconds <= os.clock() / 100 + 0.001)
end

do -- With --keep-feedback, general code outlasts the wait for which it would otherwise be forgotten.
  local program = ([[
    local odd, stats = load(%q)(%q, "=kept", true), require("apolune").stats
    repeat odd() collectgarbage() until os.clock() > 0.6 and stats()["jit.compiled"] > 0
    io.write(stats()["jit.forgotten"])]]):format(TENANT, LIBRARY)
  assert(expect.output(program, nil, "APOLUNE_OPTIONS=--keep-feedback") == "0")
end
