-- What a call, and an exit, need not write of an inlined function's frame.
local ir = require "support.ir"

local function pass(a, b, c) local flag, name = false, "name" return (os.getenv(a)), b, c, flag, name end
local function hand_down(a, b, c) return (pass(a, b, c)) end

-- The arguments of both functions are copies, and stay unwritten with the constants. So the first
-- is loaded only for the real call, and the others never.
ir.of(function(a, b, c) return (hand_down(a, b, c)) end, "HOME", 1, 2)
  :has_in_order("UNWRITTEN", "CALL_C")
  :lacks("STORE [slot4.*", "STORE [slot5.*", 'STORE *"name"', "LOAD [slot1.*", "LOAD [slot2.*")

-- An exit copies from the stack what the code has only moved.
ir.of(function(t, unused) local moved = unused t.x = 1 return t.y.z end, {x = 0, y = {z = 1}}, 1)
  :lacks "LOAD [slot1.*"

-- An exit in an inlined function goes back to before the call, so that it has no frame to write...
local function first_field(t) return t.x end
local function resumes_inside(code) return code.dump:find "of the frame at" ~= nil end
assert(not resumes_inside(ir.of(function(t) return first_field(t) + 1 end, {x = 1})))

-- ...unless the function's code has been replaced. Then the interpreter must see what the guard met.
local function field(t) return t.x end
ir.of(field, {x = 1})
ir.of(field, {y = 1, x = 1})
assert(resumes_inside(ir.of(function(t) return field(t) + 2 end, {x = 1})))
