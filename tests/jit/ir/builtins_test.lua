-- The inline form of each built-in: what it becomes, and that nothing is called.
local ir = require "support.ir"

local function inlined(subject, ...) return ir.of(subject, ...):calls_nothing() end

-- The base library.
inlined(function(x) return (assert(x, "message")) end, 1):has "builtin(ASSERT)"
inlined(function(x) return (type(x)) end, 1):has "type_names"
inlined(function(x) return type(x) == "table" end, {}):lacks("type_names", "String.hash")
inlined(function(x) return (type(x + 1)) end, 1):has '"number"':lacks "type_names"
inlined(function(...) return (select("#", ...)) end, 1, 2):has "builtin(SELECT)"
inlined(function(i, ...) return (select(i, ...)) end, 2, "a", "b"):has "builtin(SELECT)"
inlined(function(t) local step = pairs(t) return step end, {}):has "STORE *builtin(NEXT)"
inlined(function(t) local step = ipairs(t) return step end, {}):has "STORE *builtin(IPAIRS_STEP)"
inlined(function(t) return (rawget(t, "x")) end, {x = 1}):has 'FIND_SLOT *"x"':lacks "HELPER"
inlined(function(t) return (rawget(t, 1)) end, {1}):has "Table.array":lacks "HELPER"
inlined(function(t) return (rawlen(t)) end, {1}):has "Table.array_length":lacks "HELPER"
inlined(function(t) return (getmetatable(t)) end, setmetatable({}, {})):has "Table.metatable"
inlined(function(t, meta) setmetatable(t, meta) end, {}, {}):has "STORE *Table.metatable"

-- `pcall` calls its function as machine code calls any other.
ir.of(function(f) return (pcall(f)) end, load ""):has("builtin(PCALL)", "CALL_CLOSURE")

-- math
inlined(function(x) return (math.abs(x)) end, -1):has "XOR".all:lacks "FLOAT_AND"
inlined(function(x) return (math.abs(x)) end, -1.5):has "FLOAT_AND"
inlined(function(x) return (math.floor(x + 0.5)) end, 1.5):has "TRUNCATE":lacks "HELPER"
inlined(function(x) return (math.ceil(x + 0.5)) end, 1.5):has "TRUNCATE":lacks "HELPER"
inlined(function(x) return (math.floor(x + 1)) end, 1):lacks "TRUNCATE"
inlined(function(a, b) return (math.max(a + 1, b + 1)) end, 1, 2):has "LESS":lacks "FLOAT_LESS"
inlined(function(a, b) return (math.min(a + 1, b + 1)) end, 1.5, 2.5):has "FLOAT_LESS"
inlined(function(x) return (math.sqrt(x)) end, 2.5):has "FLOAT_ROOT"
inlined(function(x) return (math.sin(x)) end, 2.5):has "HELPER MATH_SIN"
inlined(function(x) return (math.cos(x)) end, 2.5):has "HELPER MATH_COS"
inlined(function(x) return (math.exp(x)) end, 2.5):has "HELPER MATH_EXP"
inlined(function(x) return (math.log(x)) end, 2.5):has "HELPER MATH_LOG"

-- string
inlined(function(s) return (string.len(s)) end, "text"):has "String.length"
inlined(function(s, i) return (s:byte(i)) end, "text", 2):has "builtin(STRING_BYTE)":lacks("HELPER", "StringView.bytes")
  .all:has "StringView.bytes"
inlined(function(i) return (("text"):byte(i)) end, 2).all:lacks "StringView.bytes"
inlined(function(code) return (string.char(code)) end, 65):has "byte_strings":lacks "HELPER"
inlined(function(s, i) return (s:sub(i, i)) end, "text", 2):has "byte_strings":lacks "HELPER"
inlined(function(s, i) return (s:sub(i)) end, "text", 2):has "HELPER STRING_SUB"

-- table
inlined(function(t) table.insert(t, 1) end, {}):has "STORE *Table.array_length":lacks "HELPER"
inlined(function(t) t[2] = 2 return (table.remove(t)) end, {1, 2}):has "STORE *cell.tag], NIL"

-- The functions whose work a helper does.
inlined(function(x) return (tostring(x)) end, 1):has "HELPER TOSTRING"
inlined(function(s) return (tonumber(s)) end, "1"):has "HELPER TO_NUMBER"
inlined(function(t) return next(t) end, {1}):has "HELPER NEXT"
inlined(function(a, b) return (rawequal(a, b)) end, 1, 2):has "HELPER RAWEQUAL"
inlined(function(t) rawset(t, "x", 1) end, {}):has "HELPER RAWSET"
inlined(function(s) return (getmetatable(s)) end, "text").all:has "HELPER GET_METATABLE"
inlined(function(thread) return (coroutine.status(thread)) end, (coroutine.running())):has "HELPER COROUTINE_STATUS"
inlined(function(x) return math.type(x), (math.tointeger(x)) end, 2.0):has("HELPER MATH_TYPE", "HELPER MATH_TOINTEGER")
inlined(function(x) return (math.fmod(x, 3)) end, 7):has "HELPER MATH_FMOD"
inlined(function(n) return math.random() + math.random(n) end, 6):has("HELPER RANDOM_FLOAT", "HELPER RANDOM_INTEGER")
inlined(function(s) return s:byte(1, 3) end, "text"):has "HELPER STRING_BYTES"
inlined(function(s) return s:find "x" end, "text"):has "HELPER STRING_FIND"
inlined(function(s) return s:match "(%a)(%a)" end, "text"):has "HELPER STRING_MATCH"
inlined(function(s) return (s:gsub("%s", "_")) end, "a b"):has "HELPER STRING_GSUB"
inlined(function(t) return table.unpack(t) end, {1, 2}):has "HELPER TABLE_UNPACK"

-- They leave what is known about tables, so a loop that calls them still has its loads hoisted.
inlined(function(t, n) for i = 1, n do t.last = tostring(i):find(t.pattern) end end, {pattern = "%d", last = 1}, 8)
  .loop:has("HELPER TOSTRING", "HELPER STRING_FIND"):lacks("Table.shape", "builtin(*")

-- A site that has needed more than the helper can do has an ordinary call from the start.
local named = setmetatable({}, {__tostring = function() return "name" end})
ir.of(function(x) return (tostring(x)) end, named):has "CALL_C".all:lacks "HELPER TOSTRING"
