-- Known types pass between compiled functions: a caller sends its doubts, and a callee that finds
-- none goes past the checks of its arguments.
local ir = require "support.ir"

-- Two integers are checked behind one test, which is for their tags and for there being two.
local sum = ir.of(function(a, b) return a + b end, 1, 2)
sum.lowered:has_in_order("ENTER", "DOUBTS", ("BRANCH NO_BIT *, %d"):format(1 | 1 << 4 | 1 << 25)):lacks "GUARD"
sum.lowered.all:count("GUARD", 2)

-- One check alone is as cheap as the test.
ir.of(function(a) return a + 1 end, 1).lowered:lacks "DOUBTS":has "GUARD EQUAL *, INTEGER"

-- A check moves to the entry from among the loads and guards that a function starts with.
local function prologue(t, s, x) return t.count + #s + x * 0.5 end
ir.of(prologue, {count = 0}, "text", 1.5)
  :has_in_order("GUARD EQUAL *, TABLE", "GUARD EQUAL *, STRING", "GUARD EQUAL *, FLOAT", "Table.shape")

-- It stays where only some calls come to it, and where the parameter may have changed.
local flip = false
local function sometimes(x, y) flip = not flip if flip then return 0 end return x + y end
ir.of(sometimes, 1, 2).lowered:lacks "DOUBTS":has "GUARD EQUAL *, INTEGER"
ir.of(function(x, y) os.time() return x + y end, 1, 2).lowered:lacks "DOUBTS":has "GUARD EQUAL *, INTEGER"

-- A caller clears the bit of each tag that it knows, and of each argument that it passes.
local far = load("local x = ... " .. ("x = x "):rep(3) .. ("if x == 0 then x = x + 1 end "):rep(100))
local doubts = 0x7fffffff & ~(1 | 1 << 4 + 2 | 7 << 24)
ir.of(function(x, y) far(x + 1, "text", y) end, 1, 2):has(("CALL_CLOSURE 3, %d, *"):format(doubts))
ir.of(function(x, y) return far(x + 1, "text", y) end, 1, 2):has(("TAIL_CALL *, 3, %d, *"):format(doubts))
ir.of(function(t) far(table.unpack(t)) end, {1, 2}):has(("CALL_CLOSURE *, %d, *"):format(0x7fffffff))
