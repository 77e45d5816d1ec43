-- For tests that pass in every mode, and in eager mode also prove what the compiler did.
local stats = require("apolune").stats
local options = os.getenv "APOLUNE_OPTIONS" or ""

local jit = {}

jit.is_eager = options:find "%-%-jit=eager" ~= nil and os.getenv "APOLUNE_HAS_JIT" ~= "0"
jit.forces_exits = options:find "deopt" ~= nil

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

-- After a while, no guard fails in the action. This file's own code is compiled too, hence rounds.
function jit.stays(action)
  jit.settle(action)
  if not jit.is_eager or jit.forces_exits then return end
  for _ = 1, 20 do
    local before = stats()["jit.deopts"]
    for _ = 1, 10 do action() end
    if stats()["jit.deopts"] == before then return end
  end
  error("it keeps leaving machine code", 2)
end

-- The action must make a guard fail, unless forced collections may have aged the code out.
function jit.leaves(action, ...)
  local must_leave = jit.is_eager and not options:find "gc"
  if jit.counted(action, ...)["jit.deopts"] == 0 and must_leave then error("no guard failed", 2) end
end

return jit
