-- Lowering writes each composite operation out, with its helper on a cold path.
local ir = require "support.ir"

-- Returns the lowered code of a function whose optimised code has the operation.
local function lowered(operation, subject, ...)
  local code = ir.of(subject, ...)
  code.all:has(operation)
  code.lowered.all:lacks("ALLOCATE TABLE", "BARRIER", "CHARGE", "FIND_SLOT", "FIND_KEY", "= LOOKUP", "= NEXT",
                         "MOVE_VALUES", "FILL_NIL", "CALL_CLOSURE", "TAIL_CALL")
  return code.lowered
end

-- Only the helper can find no memory, so only its path has the guard.
local code = lowered("ALLOCATE", function() return {} end)
code:has_in_order("LOAD [isolate.free_cells*]", "FreeCell.next", "STORE [isolate.free_cells*]", "STORE *Object.kind")
  :lacks("HELPER", "exit HELPER_FAILED")
code.all:has_in_order("HELPER ALLOCATE", "exit HELPER_FAILED")

-- The hot path of a barrier is one test of the holder. The tag is tested only if it is unknown.
code = lowered("BARRIER", function(t, value) t.x = value end, {x = 1}, {})
code:count("Object.marks", 1):lacks("HELPER", "isolate.harmless_marks")
code.all:has_in_order("BRANCH BELOW *, STRING", "isolate.harmless_marks", "ADDRESS", "HELPER RECORD_STORE")
lowered("BARRIER", function(t) t.x = t end, {x = 1}).all:has "HELPER RECORD_STORE":lacks "BRANCH BELOW"

code = lowered("CHARGE", function(x) local point = {x = x} return point.x end, 1)
code:has_in_order("LOAD_SIGNED [isolate.charges_left]", "STORE [isolate.charges_left]"):lacks "HELPER"
code.all:has "HELPER PAY_CHARGES"

-- A global is looked for at the slot where it was, and only then in its bucket.
code = lowered("FIND_SLOT", function() return print end)
code:has_in_order("Shape.count", "Key.as", "Key.tag"):lacks("Shape.buckets", "HELPER")
code.all:has_in_order('hash("print")', "Shape.buckets", 'check("print")', "Key.next", "HELPER FIND_STRING")

code = lowered("FIND_SLOT", function(t, key) return t[key] end, {x = 1}, "x")
code:has_in_order("String.hash", "Shape.buckets"):lacks("Shape.count", "HELPER")
code:has_in_order("Key.check", "Key.as").loop:has "Key.check"

code = lowered("FIND_KEY", function(t, key) return t[key] end, {[1000] = 1}, 1000)
code:has_in_order("MULTIPLY", "SWAP_BYTES", "Shape.buckets").all:lacks "HELPER"
code.loop:has("Key.as", "Key.tag")

code = lowered("LOOKUP", function(t) return t.inherited end, setmetatable({}, {__index = {inherited = 1}}))
code:count("LookupEntry.atom_id", 1):has "LookupCache.offset_mask":lacks "HELPER"
code.all:has "HELPER LOOKUP_ENTRY"

code = lowered("= NEXT", function(t) for key in pairs(t) do return key end end, {x = 1})
code.loop:has "BRANCH NOT_EQUAL *, NIL":lacks "POLL"

code = lowered("MOVE_VALUES", function(...) return ... end, 1, 2, 3)
code.loop:has("LOAD *Value.as", "STORE *Value.as", "LOAD *Value.tag", "STORE *Value.tag"):lacks "POLL"

code = lowered("FILL_NIL", function(_, missing) return missing end, 1)
code:lacks "STORE *, NIL".all:has "STORE *Value.tag], NIL"
