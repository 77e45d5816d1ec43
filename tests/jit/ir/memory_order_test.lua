-- Where compiled code meets another thread, the IR says which order it needs. x86-64 gives that
-- order unasked, so running the code there could not show that one had been lost.
local ir = require "support.ir"

-- Another thread may be adding to the lookup cache of a shared type, or replacing it. An entry is
-- read only after its atom has been seen, on the first try and on the later ones.
local code = ir.of(function(t) return t.inherited end, setmetatable({}, {__index = {inherited = 1}})).lowered
code:has_in_order("LOAD ACQUIRE *Shape.lookup_cache", "LookupCache.offset_mask", "LOAD ACQUIRE *LookupEntry.atom_id",
                  "LookupEntry.value", "LookupEntry.callee_id")
code.all:count("LOAD ACQUIRE *LookupEntry.atom_id", 2):count("atom_id(\"inherited\")", 2)

-- The compile thread publishes code by storing its entry. A recursive call cannot all be inlined.
local function depth(n) return n > 0 and depth(n - 1) + 1 or 0 end
ir.of(depth, 20).lowered:has_in_order("LOAD ACQUIRE *FunctionInfo.tiering.entries", "CALL_ENTRY")

local function count_down(n) if n > 0 then return count_down(n - 1) end end
ir.of(count_down, 20).lowered:has_in_order("LOAD ACQUIRE *FunctionInfo.tiering.entries", "JUMP_TO_ENTRY")

-- A patch to a shared table goes ahead as soon as it sees that this isolate has stopped reading.
-- Under ThreadSanitizer that store is left to C.
if not os.getenv "APOLUNE_SANITIZE":find "thread" then
  local release = "STORE RELEASE [isolate.is_reading], 0"
  ir.of(function(f, t) f(t.x) end, os.getenv, {x = "HOME"}).lowered:has_in_order("cell.payload", release, "CALL_C")
  ir.of(function(f) f() end, coroutine.wrap(function()
    while true do coroutine.yield() end
  end)).lowered:has(release)
end

-- An isolate's own data needs no order, which would be costly on other processors.
ir.of(function(t) t.x = t.y end, {x = 1, y = {}}).lowered.all:lacks("ACQUIRE", "RELEASE")
