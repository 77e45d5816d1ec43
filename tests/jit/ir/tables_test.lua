-- Reading and writing tables and upvalues, and what stays known in between.
local ir = require "support.ir"

-- A field of a record costs one guard of the shape, however many fields are read.
ir.of(function(t) return t.x + t.y + t.x end, {x = 1, y = 2})
  :count("exit WRONG_SHAPE", 1):count("Table.slots", 1):count("cell.payload", 2):lacks("FIND_SLOT", "HELPER")

-- A few shapes at one site are told apart in line, and many are probed.
local records, turn = {{x = 1}, {a = 1, x = 1}, {a = 1}, {b = 1}, {c = 1}, {d = 1}}, 0
ir.of(function() turn = turn % 2 + 1 return records[turn].x end):has('shape{"x"}', 'shape{"a","x"}'):lacks "FIND_SLOT"
ir.of(function() turn = turn % 6 + 1 return records[turn].x end):has "FIND_SLOT":lacks("exit WRONG_SHAPE", "HELPER")

-- Any number of shapes that have the name in one slot share a guard, for reads and for stores.
local kin = {{x = 1}, {x = 1, a = 1}, {x = 1, b = 1}, {x = 1, c = 1}, {x = 1, d = 1}, {x = 1, e = 1}}
ir.of(function() turn = turn % 6 + 1 local record = kin[turn] record.x = record.x + 1 end)
  :count("Shape.field_count", 1):count("Key.as", 1):lacks("FIND_SLOT", 'shape{"x"}', "HELPER")

-- A global is probed in line, and once.
Setting = 1
ir.of(function() return Setting + Setting end):count('FIND_SLOT *"Setting"', 1):lacks "HELPER"

-- So are keys that are computed.
ir.of(function(t, key) return t[key] end, {name = 1}, "name"):has "FIND_SLOT":lacks "HELPER"
ir.of(function(t, key) return t[key] end, {[1000] = 1}, 1000):has "FIND_KEY":lacks "HELPER"

-- Where inlining makes such a key a constant, a site that has met one shape needs only a guard.
local function get(t, key) return t[key] end
local function set(t, key, value) t[key] = value end
ir.of(function(t) set(t, "y", get(t, "x")) end, {x = 1, y = 2}):count('shape{"x","y"}', 1).all:lacks "FIND_SLOT"
local function get_any(t, key) return t[key] end
ir.of(function() turn = turn % 2 + 1 return get_any(records[turn], "x") end):has 'FIND_SLOT *"x"'

-- A key that the shape has is not taken for one of those that went to __index.
local function look_up(t, key) return t[key] end
local computed = setmetatable({x = 1}, {__index = function() return turn * turn end})
ir.of(function(t) return look_up(t, "x") + look_up(t, "y") end, computed).all:count("MULTIPLY", 1):lacks "FIND_SLOT"

-- A metamethod that has always been in one slot is found by a guard, and any other by a probe.
local function negate(t) return -t.x end
local negatable = {setmetatable({x = 1}, {name = "", __unm = negate}), setmetatable({x = 1}, {__unm = negate})}
ir.of(function(t) return -t end, negatable[1]):has("Key.as", "Key.tag").all:lacks "FIND_SLOT"
ir.of(function() turn = turn % 2 + 1 return -negatable[turn] end):has 'FIND_SLOT *"__unm"':lacks "Key.tag"

-- A float with an integer's value is converted in line.
ir.of(function(t, key) t[key] = t[key] end, {1, 2}, 2.0):has "TRUNCATE".all:lacks "HELPER"

-- A slot that holds nil is filled in line.
local emptied = {name = 1, [1000] = 1}
emptied.name, emptied[1000] = nil, nil
ir.of(function(t, key) t[key] = nil end, emptied, "name"):has("FIND_SLOT", "STORE *cell.tag")
ir.of(function(t, key) t[key] = nil end, emptied, 1000):has("FIND_KEY", "STORE *cell.tag")

-- An item is checked and loaded once.
ir.of(function(t, i) return t[i] + t[i] end, {1, 2}, 2):count("cell.payload", 1):count("exit NO_VALUE", 1)

-- What was stored is not loaded again.
ir.of(function(t, v) t.x = v + 1 return t.x end, {x = 1}, 2):lacks "LOAD *cell.payload"
ir.of(function(t, i) t[i] = i + 1 return t[i] end, {1, 2}, 2):lacks "LOAD *cell.payload"
local counter = 0
ir.of(function() counter = counter + 1 return counter end):count("LOAD *Value.as", 1)

-- A store that leaves the tag as it was writes only the payload.
ir.of(function(t) t.x = t.x + 1 end, {x = 1}):has "STORE *cell.payload":lacks "STORE *cell.tag"

-- A store forgets the fields of its own name, and no others.
ir.of(function(a, b) local x = a.x b.x = 0 return x + a.x end, {x = 1}, {x = 1}):count("LOAD *cell.payload", 2)
ir.of(function(a, b) local x = a.x b.y = 0 return x + a.x end, {x = 1}, {y = 1}):count("LOAD *cell.payload", 1)
ir.of(function(a, b) local x = a.x b[1] = 0 return x + a.x end, {x = 1}, {1}):count("LOAD *cell.payload", 1)

-- A store of a float over a float cannot change an item that is an integer.
ir.of(function(a, b) local n = a[1] b[1] = b[1] + 0.5 return n + a[1] end, {1}, {0.5})
  :count("w* = LOAD *cell.payload", 1)

-- Adding a field is a store of the next shape, and the fields that were known stay known.
ir.of(function(t) local made = {} made.x = t.x made.y = 2 return made, made.x end, {x = 1})
  :has 'STORE *shape{"x","y"}':count("LOAD *cell.payload", 1):lacks "HELPER"

-- A length and an append need no helper.
ir.of(function(t) return #t + #t end, {1, 2}):count("Table.array_length", 1):lacks "HELPER"
ir.of(function(t) t[#t + 1] = 1 end, {}):has "STORE *Table.array_length":lacks "HELPER"
ir.of(function(s) return #s end, "text"):has "String.length":calls_nothing()

-- A constructor is one allocation, with its fields and items inside.
ir.of(function(x) return {x, x, name = x} end, 1):count("ALLOCATE", 1):lacks("HELPER", "exit WRONG_SHAPE")

-- Of the shapes that a new table goes through, only the last is stored.
ir.of(function() return {x = 1, y = 2, z = 3} end):count("STORE *Table.shape", 1)

-- An inherited field comes from the lookup cache, once.
local object = setmetatable({}, {__index = setmetatable({}, {__index = {size = 1}})})
ir.of(function(o) return o.size + o.size end, object):count('LOOKUP *"size"', 1):lacks "HELPER":calls_nothing()

-- A metatable that is written out for one object is not made, unless something else may refer to it.
ir.of(function(class) return setmetatable({}, {__index = class}) end, {}):has "STAND_IN":count("ALLOCATE", 1)
  .lowered:has_in_order("LOAD ACQUIRE *Shape.lookup_cache", "TypeHead.stand_in"):lacks "HELPER"
ir.of(function(class) local m = {__index = class} return setmetatable({}, m), m end, {}):lacks "STAND_IN"

-- The write barrier is only for an object that the collector may not have seen, in one that it has.
ir.of(function(t, v) t.x = v end, {x = {}}, {}):count("BARRIER", 1)
ir.of(function(t, v) t.x = v + 1 end, {x = 1}, 1):lacks "BARRIER"
ir.of(function(t) t.x = "constant" end, {x = ""}):lacks "BARRIER"
ir.of(function(v) return {x = v} end, {}):has "ALLOCATE":lacks "BARRIER"

-- Key 0 is in the array part. A loop that starts there pays for it only in its first iteration.
local from_zero = {[0] = 1, 2, 3, 0}
ir.of(function(t) return t[t[3]] + t[0] end, from_zero):count("SELECT", 1).all:lacks("FIND_KEY", "HELPER")
ir.of(function(t) local sum = 0 for i = 0, 3 do sum = sum + t[i] end return sum end, from_zero)
  .loop:lacks("SELECT", "exit NO_VALUE")

-- A number that replaces one of its own subtype needs no tag, so the rows of a matrix stay known.
ir.of(function(m, n) for i = 1, n do m[1][i] = 0.5 end end, {{0.5, 0.5, 0.5}}, 3)
  .loop:lacks("STORE *cell.tag", "Table.array")
