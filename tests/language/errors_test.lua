-- Raising and catching errors, and the exact wording of those that the VM raises.
local expect = require "support.expect"
local results = expect.results

local function says(code, message)
  local _, actual = pcall(assert(load(code, "=code", "t", setmetatable({}, {__index = _G}))))
  if actual ~= "code:1: " .. message then error(("%s gave %s"):format(code, actual), 2) end
end

says("local t; return t.x", "attempt to index a nil value (local 't')")
says("missing.x = 1", "attempt to index a nil value (global 'missing')")
says("local t = {}; return t.a.b", "attempt to index a nil value (field 'a')")
says("local t = {}; return t[1][2]", "attempt to index a nil value (field 'integer index')")
says("local t, k = {}, {}; return t[k].x", "attempt to index a nil value (field '?')")
says("local u = 1; (function() u[1] = 1 end)()", "attempt to index a number value (upvalue 'u')")
says("local n = 1; n:method()", "attempt to index a number value (local 'n')")
says("return setmetatable({}, {__index = true}).x", "attempt to index a boolean value")
says("local s = 'x'; s.y = 1", "attempt to index a string value (local 's')")
says("local t = {}; t[nil] = 1", "table index is nil")
says("local t = {}; t[0/0] = 1", "table index is NaN")

says("missing()", "attempt to call a nil value (global 'missing')")
says("return missing()", "attempt to call a nil value (global 'missing')")
says("local t = {}; t:method()", "attempt to call a nil value (method 'method')")
says("('text')()", "attempt to call a string value (constant 'text')")
says("for _ in 1 do end", "attempt to call a number value (for iterator 'for iterator')")
says("return -setmetatable({}, {__unm = 1})", "attempt to call a number value (metamethod 'unm')")

says("local t = {}; return 1 + t", "attempt to perform arithmetic on a table value (local 't')")
says("return missing * 2", "attempt to perform arithmetic on a nil value (global 'missing')")
says("return -io.stdout", "attempt to perform arithmetic on a FILE* value (field 'stdout')")
says("local t = {}; return t | 1", "attempt to perform bitwise operation on a table value (local 't')")
says("local x = 0.5; return 1 << x", "number (local 'x') has no integer representation")
says("return 2^63 & 1", "number has no integer representation")
says("local z = 0; return 1 // z", "attempt to divide by zero")
says("local z = 0; return 1 % z", "attempt to perform 'n%0'")
says("local b = true; return #b", "attempt to get length of a boolean value (local 'b')")
says("local t = {}; return 'a' .. t .. 'b'", "attempt to concatenate a table value (local 't')")
says("return 1 .. missing", "attempt to concatenate a nil value (global 'missing')")
says("return {} < {}", "attempt to compare two table values")
says("return 1 <= '2'", "attempt to compare number with string")
says("return missing > 1", "attempt to compare number with nil")
says("return setmetatable({}, {__name = 'Point'}) < 1", "attempt to compare Point with number")

says("for _ = {}, 1 do end", "bad 'for' initial value (number expected, got table)")
says("for _ = 1, 'x' do end", "bad 'for' limit (number expected, got string)")
says("for _ = 1, 2, nil do end", "bad 'for' step (number expected, got nil)")
says("for _ = 1, 2, 0 do end", "'for' step is zero")
says("for _ = 1, 2, 0.0 do end", "'for' step is zero")

says("return math.floor()", "bad argument #1 to 'floor' (number expected, got no value)")
says("local s = 'x'; s:rep({})", "bad argument #1 to 'rep' (number expected, got table)")

results(pcall(load("local function f() error('up', 2) end\n\nf()", "=code")))(false, "code:3: up")
results(pcall(load("local t = {}\nlocal x = 1 +\nt\nreturn x", "=code")))(
  false, "code:2: attempt to perform arithmetic on a table value (local 't')")
results(pcall(load(string.dump(load("local t; return t.x"), true))))(
  false, expect.by_version("?:-1:", "?:?:") .. " attempt to index a nil value")

results(pcall(error))(false, expect.nil_error)
results(pcall(error, 1.5))(false, 1.5)
results(pcall(nil))(false, "attempt to call a nil value")
results(pcall(pcall, error, "inner"))(true, false, "inner")
results(xpcall(math.max, error, 1, 3))(true, 3)
results(xpcall(nil, string.upper))(false, "ATTEMPT TO CALL A NIL VALUE")
results(xpcall(error, function() return 1, 2 end))(false, 1)

-- A handler runs on top of the failed frames, and only for errors that reach its own call.
results(xpcall(function(name) error(name) end, function() return (debug.getlocal(3, 1)) end, "x"))(
  false, "name")
results(xpcall(function() return pcall(error, "own", 0) end, string.upper))(true, false, "own")
results(xpcall(table.sort, string.upper, {1, 2}, function() error("through c", 0) end))(
  false, "THROUGH C")

-- An error in a handler goes to the same handler.
results(xpcall(error, function(n) return n < 5 and error(n + 1) or "settled" end, 1))(false, "settled")
