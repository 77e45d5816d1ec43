-- The basic functions, but for those that load chunks.
local expect = require "support.expect"
local results = expect.results

results(_VERSION, _G._G == _G, package.loaded._G == _G)("Lua " .. os.getenv "APOLUNE_LUA_VERSION", true, true)
results(type(nil), type(print), type(io.stdin), type((coroutine.running())))("nil", "function", "userdata", "thread")
expect.error("bad argument #1 to 'type' (value expected)", type)

-- tostring
results(tostring(nil), tostring(true), tostring(-7), tostring(1e15), tostring(2 ^ 31))(
  "nil", "true", "-7", "1e+15", "2147483648.0")
assert(tostring({}):find "^table: 0x%x+$")
assert(tostring(setmetatable({}, { __name = "Point" })):find "^Point: 0x%x+$")
results(tostring(setmetatable({}, { __tostring = function() return 12 end })))("12")
expect.error("'__tostring' must return a string", tostring, setmetatable({}, { __tostring = next }))
debug.setmetatable(0, { __tostring = function() return "a number" end })
local described = tostring(5)
debug.setmetatable(0, nil)
results(described)("a number")

-- tonumber
results(tonumber "10", tonumber " 0x1p4 ", tonumber "1e", tonumber "1\0", tonumber {})(10, 16.0, nil, nil, nil)
results(tonumber("  -Zz\n", 36), tonumber("+101", 2), tonumber("ffffffffffffffff", 16))(-1295, 5, -1)
for _, text in ipairs { "", "-", "2", "1 1", "1.0", "1\0", "`", "{" } do results(tonumber(text, 2))(nil) end
expect.error("(value expected)", tonumber)
expect.error("(string expected, got number)", tonumber, 10, 10)
expect.error("(base out of range)", tonumber, "1", 37)

-- select
results(select("#"), select("#", nil, nil))(0, 2)
results(select(2, "a", "b", "c"))("b", "c")
results(select(-3, "a", "b", "c"))("a", "b", "c")
results(select(math.maxinteger, "a"))()
for _, index in ipairs { 0, -2, math.mininteger } do expect.error("(index out of range)", select, index, "a") end

-- Metatables and raw access
local guarded = setmetatable({}, { __metatable = false, __index = error, __newindex = error, __len = error })
results(getmetatable(guarded), getmetatable {}, getmetatable("").__index)(false, nil, string)
expect.error("cannot change a protected metatable", setmetatable, guarded, nil)
expect.error("(nil or table expected, got no value)", setmetatable, {})
results(rawset(guarded, 1.0, "one"), rawget(guarded, 1), rawget(guarded, 2), rawlen(guarded))(guarded, "one", nil, 1)
results(rawlen "abc", rawequal(1, 1.0), rawequal({}, {}), rawequal(("x"):rep(50), ("x"):rep(50)))(3, true, false, true)
expect.error("(table or string expected, got number)", rawlen, 1)
expect.error("index is NaN", rawset, {}, 0 / 0, 1)
expect.error("bad argument #3 to 'rawset' (value expected)", rawset, {}, 1)

-- Iteration
results(next {})(nil)
results(next { key = 1 })("key", 1)
expect.error("invalid key to 'next'", next, {}, "absent")
local function as_pairs_gives(...) return table.unpack({ ... }, 1, expect.by_version(3, 4)) end
results(pairs(guarded))(as_pairs_gives(next, guarded))
results(pairs(setmetatable({}, { __pairs = function() return 1, 2, 3, 4, 5 end })))(as_pairs_gives(1, 2, 3, 4))
local yielding = coroutine.wrap(function() return pairs(setmetatable({}, { __pairs = coroutine.yield })) end)
yielding()
results(yielding "step")(as_pairs_gives "step")
local sum = 0
for index, item in ipairs(setmetatable({ 10 }, { __index = { [2] = 20, [4] = 40 } })) do sum = sum + index + item end
results(sum)(33)
results(ipairs {}({ [math.mininteger] = "wrapped" }, math.maxinteger))(math.mininteger, "wrapped")
expect.error("bad argument #1 to 'ipairs' (value expected)", ipairs)

-- Errors
local function fail_at(level) error("oops", level) end
local here = ("%s:%d: "):format(debug.getinfo(1).short_src, debug.getinfo(1).currentline - 1)
results(pcall(fail_at, 1))(false, here .. "oops")
results(pcall(fail_at, 0))(false, "oops")
results(pcall(fail_at, 2))(false, "oops")
results(pcall(error))(false, expect.nil_error)
results(pcall(assert, false, guarded))(false, guarded)
results(pcall(assert, false, nil))(false, expect.nil_error)
results(pcall(assert, nil))(false, "assertion failed!")
results(assert(1, 2, nil))(1, 2, nil)
results(xpcall(select, print, 2, "a", "b"))(true, "b")
results(xpcall(error, string.upper, "loud"))(false, "LOUD")
expect.error("(function expected, got no value)", xpcall, print)
expect.error("bad argument #1 to 'pcall' (value expected)", pcall)

-- The collector
collectgarbage "incremental"
results(collectgarbage "generational", collectgarbage "incremental")("incremental", "generational")
results(collectgarbage "stop", collectgarbage "isrunning")(0, false)
results(collectgarbage "restart", collectgarbage "isrunning", collectgarbage())(0, true, 0)
results(math.type(collectgarbage "count"), type(collectgarbage "step"))("float", "boolean")
local function set_pause(percent)
  return collectgarbage(table.unpack(expect.by_version({ "setpause", percent }, { "param", "pause", percent })))
end
results(set_pause(set_pause(160)))(160)
expect.error("(invalid option 'tidy')", collectgarbage, "tidy")
local answer_in_finalizer = "not run"
setmetatable({}, { __gc = function() answer_in_finalizer = collectgarbage "count" end })
collectgarbage()
results(answer_in_finalizer)(nil)

-- Output
results(expect.output [[print(1, nil, "a\0b") print()]])("1\tnil\ta\0b\n\n")
results(expect.output [[warn "unseen" warn "@on" warn("@", 1) warn "@other"
  pcall(warn, "x", {}) warn "@off" warn "y"]])("Lua warning: @1\n")
