-- Endless recursion of every kind is an error, after which the state works as before.
local expect = require "support.expect"
local results = expect.results
collectgarbage("stop")  -- a collection for each of these frames would take too long under stress

local function recurse() return 1 + recurse() end
local function with_varargs(...) return 1 + with_varargs(...) end
for _ = 1, 2 do
  expect.error("stack overflow", recurse)
  expect.error("stack overflow", with_varargs, 1, 2, 3)
  expect.error("stack overflow", coroutine.wrap(recurse))
end

results(xpcall(recurse, function() return ("room"):upper() end))(false, "ROOM")
assert(select(2, xpcall(recurse, recurse)):find("error in error handling"))
assert(not xpcall(error, error))

-- An overflow that `load` catches is over too.
assert(select(2, load(recurse)):find("stack overflow"))
expect.error("stack overflow", recurse)

do -- A handler's frame may reach past the limit, and keeps that room when the overflow is ended.
  local names = {}
  for i = 1, 190 do names[i] = "v" .. i end
  local list = table.concat(names, ", ")
  local make_handler = load(([[local end_overflow = ... return function()
    end_overflow()
    local %s = %s
    collectgarbage()
    return #(%s) end]]):format(list, ("{}, "):rep(189) .. "'last'", "v190"))
  local recurse_widely = load(("local function f() f() local %s = 1 end return f")
    :format(table.concat(names, ", ", 1, 20)))()
  for _, end_overflow in ipairs {collectgarbage, function() pcall(error) end} do
    results(xpcall(recurse_widely, make_handler(end_overflow)))(false, 4)
  end
end

local function through_c() return (("x"):gsub(".", through_c)) end
expect.error("C stack overflow", through_c)
local function through_coroutines() return coroutine.wrap(through_coroutines)() end
expect.error("C stack overflow", through_coroutines)
local endless = setmetatable({}, {__index = function(t, key) return t[key] + 1 end})
expect.error("stack overflow", function() return endless.x end)

local loop = setmetatable({}, {})
getmetatable(loop).__call = loop
local too_long = expect.by_version("stack overflow", "'__call' chain too long")
expect.error(too_long, loop)
expect.error(too_long, function() return loop() end)

local function depth(n) return n == 0 and 0 or 1 + depth(n - 1) end
assert(depth(150000) == 150000)
expect.error("too many results", table.unpack, {}, 1, 1000000)

-- Each level rethrows a longer message, so this ends soon only if pcalls cannot nest far.
collectgarbage("restart")
local function through_pcall() return assert(pcall(through_pcall)) end
collectgarbage()
expect.error("stack overflow", through_pcall)
assert(not xpcall(through_pcall, through_pcall))

do -- Results that fit their coroutine's stack, but not that of its resumer.
  local function resume_above(...)
    return select(2, coroutine.resume(coroutine.create(table.unpack), {}, 1, 700000)), select("#", ...)
  end
  expect.results(resume_above(table.unpack({}, 1, 400000)))("too many results to resume", 400000)
end
