-- Where the standard libraries of Lua 5.5 differ from those of 5.4.
local expect, jit = require "support.expect", require "support.jit"

assert(_VERSION == "Lua 5.5" and not debug.setcstacklimit)
for name in ("atan2 cosh sinh tanh pow log10"):gmatch "%w+" do assert(math[name] == nil) end
expect.results(math.ldexp(math.frexp(12)))(12.0)

-- pairs
local subject, was_closed = {}, false
local function all_of_pairs(t) return select("#", pairs(t)), pairs(t) end
expect.results(all_of_pairs(subject))(4, next, subject, nil, nil)
jit.stays(function()
  local step, state, control, closing, extra = pairs(subject)
  assert(step == next and state == subject and control == nil and closing == nil and extra == nil)
  assert(select("#", pairs(subject)) == 4 and select("#", ipairs(subject)) == 3)
end)
local closing = setmetatable({}, { __close = function() was_closed = true end })
local custom = setmetatable({}, { __pairs = function() return next, { 1 }, nil, closing, "dropped" end })
assert(all_of_pairs(custom) == 4)
for _ in pairs(custom) do assert(not was_closed) end
assert(was_closed)

-- table.create
local function growth(action)
  collectgarbage()
  local before = collectgarbage "count"
  local kept = action()
  collectgarbage()
  return (collectgarbage "count" - before) * 1024, kept
end
local bytes, list = growth(function() return table.create(10000) end)
assert(bytes > 8 * 10000 and next(list) == nil and #list == 0)
assert(growth(function() for i = 1, 10000 do list[i] = i end end) < 10000)
assert(growth(function() return table.create(0, 1000) end) > 24 * 1000)
local function create(...) return #table.create(...) end
local function create_list(count) return #table.create(count) + #table.create(count, 2) end
jit.stays(function() assert(create_list(3) == 0) end)
expect.error("#1 to 'create' (out of range)", create_list, -1)
expect.error("#1 to 'create' (out of range)", create, 1 << 31)
expect.error("#2 to 'create' (out of range)", create, 0, -1)
expect.error("number expected, got no value", create)
expect.error("table overflow", create, 0, (1 << 31) - 1)
assert(create_list(2.0) == 0 and create("1", nil) == 0)

-- collectgarbage
expect.results(collectgarbage("param", "pause", 120), collectgarbage("param", "pause", -1))(250, 120)
expect.results(collectgarbage("param", "pause", 250), collectgarbage("param", "stepsize"))(120, 9600)
expect.error("invalid option 'setpause'", collectgarbage, "setpause")
expect.error("#2 to 'collectgarbage' (invalid option 'speed')", collectgarbage, "param", "speed")
expect.results(collectgarbage("incremental", "not", "read"))("generational")
local ballast = {}
for i = 1, 5000 do ballast[i] = {} end
for _, parameter in ipairs { "stepmul", "stepsize" } do
  collectgarbage()
  assert(not collectgarbage "step" or expect.memory_is_refused)
  local usual = collectgarbage("param", parameter, 0)
  assert(collectgarbage "step" and collectgarbage "step")
  collectgarbage("param", parameter, usual)
end
ballast = nil
collectgarbage "generational"

-- utf8.offset
expect.results(utf8.offset("aé€", 2))(2, 3)
expect.results(utf8.offset("aé€", -1))(4, 6)
expect.results(utf8.offset("aé€", 0, 5))(4, 6)
expect.results(utf8.offset("aé€", 4))(7, 7)
expect.results(utf8.offset("aé€", 5))(nil)
expect.results(utf8.offset("\xE0\x9E", 1))(1, 2)
expect.error("continuation byte", utf8.offset, "\x9C", -1)

-- Strings may be as long as an integer can count.
expect.results(string.packsize "c4294967296 c1")((1 << 32) + 1)
expect.error("format result too large", string.packsize, ("c%dc10"):format(math.maxinteger - 9))
expect.error("result too long", string.pack, ("xxxxxxxxxxc%d"):format(math.maxinteger - 9))
expect.error("resulting string too large", string.rep, "ab", math.maxinteger)
expect.error("not enough memory", string.rep, "ab", 1 << 61)

expect.error("(Lua function expected)", string.dump, print)
expect.error("#3 to 'load' (invalid mode)", load, "", "", "B")
expect.error("#2 to 'loadfile' (invalid mode)", loadfile, "", "tB")

-- A write that fails says how much went before.
local full = assert(io.open("/dev/full", "w"))
full:setvbuf "no"
expect.results(full:write("abc", {}))(nil, "No space left on device", 28, 0)
full:close()
full = assert(io.open("/dev/full", "w"))
local written = select(4, full:write("abc", 12, ("x"):rep(100000), "more"))
assert(written >= 5 and written < 100005)
full:close()

-- The objects that were called through __call are counted apart from the arguments.
local function called_through(f) return setmetatable({}, { __call = setmetatable({}, { __call = f }) }) end
assert(called_through(function() return debug.getinfo(1, "t").extraargs end)() == 2)
assert(debug.getinfo(print, "t").extraargs == 0)
expect.error("bad extra argument #1 to 'string.rep' (string expected, got table)", called_through(string.rep))
expect.error("bad argument #1 to 'rawset' (value expected)", called_through(rawset))

-- A traceback calls a function what its caller does, if it can.
local traceback = select(2, xpcall(function() string.rep() end, debug.traceback))
assert(traceback:find "in field 'rep'" and traceback:find "in global 'xpcall'", traceback)
assert(select(2, xpcall(string.rep, debug.traceback)):find "in function 'string.rep'")
