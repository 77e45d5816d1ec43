-- For tests that pass in every mode, and in eager mode also prove what the compiler did.
local stats = require("apolune").stats
local options = os.getenv "APOLUNE_OPTIONS" or ""

local jit = {}

jit.is_eager = options:find "%-%-jit=eager" ~= nil and os.getenv "APOLUNE_HAS_JIT" ~= "0"
jit.forces_exits = options:find "deopt" ~= nil

-- Forced collections come so often that they may age code out while it is in use.
jit.keeps_code = jit.is_eager and not (options:find "gc" or options:find "lifetime" or options:find "allocation")

-- How much each counter grows during a call.
function jit.counted(action, ...)
  local before = stats()
  action(...)
  local growth = stats()
  for name, value in pairs(before) do growth[name] = growth[name] - value end
  -- With a compile server, that is where the compiling is done.
  growth["jit.compiled"] = growth["jit.compiled"] + growth["jit.remote"] + growth["jit.offered"]
  return growth
end

-- Calls `action` often enough for it to be compiled.
function jit.settle(action, ...)
  local compiled = 0
  for _ = 1, 40 do compiled = compiled + jit.counted(action, ...)["jit.compiled"] end
  assert(compiled > 0 or not jit.is_eager, "nothing was compiled")
end

-- After a while the action, with every Lua function that it calls, runs as machine code alone: no
-- guard fails and nothing is interpreted. This file's own code is compiled too, hence the rounds.
function jit.stays(action)
  jit.settle(action)
  if not jit.keeps_code or jit.forces_exits then return end
  local interprets, complaint = require("tiers").interprets, nil
  for _ = 1, 20 do
    local before, is_interpreted = stats()["jit.deopts"], false
    for _ = 1, 10 do is_interpreted = interprets(action) or is_interpreted end
    complaint = stats()["jit.deopts"] ~= before and "it keeps leaving machine code"
             or is_interpreted and "part of it is interpreted"
    if not complaint then return end
  end
  error(complaint, 2)
end

-- Calls `action` in the interpreter, whatever machine code it has, and returns its results.
function jit.interpreted(action, ...)
  if os.getenv "APOLUNE_HAS_JIT" == "0" then return action(...) end
  return require("tiers").interpreted(action, ...)
end

-- The action must make a guard fail.
function jit.leaves(action, ...)
  if jit.counted(action, ...)["jit.deopts"] == 0 and jit.keeps_code then error("no guard failed", 2) end
end

return jit
