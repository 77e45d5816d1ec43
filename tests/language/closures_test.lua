-- Upvalues: sharing, closing, and environments.
local results = require("support.expect").results

local function counter()
  local count = 0
  return function() count = count + 1 end, function() return count end
end
local bump, read = counter()
local _, read_other = counter()
bump()
bump()
results(read(), read_other())(2, 0)
assert(debug.upvalueid(bump, 1) == debug.upvalueid(read, 1))
assert(debug.upvalueid(read, 1) ~= debug.upvalueid(read_other, 1))
debug.upvaluejoin(read_other, 1, read, 1)
results(debug.setupvalue(bump, 1, 7), read_other(), debug.getupvalue(read, 1))("count", 7, "count", 7)
results(debug.getupvalue(read, 2))()

do -- Each way of leaving a scope gives the next entry a fresh variable.
  local kept = {}
  for i = 1, 2 do kept[#kept + 1] = function() return i end end
  for _, item in ipairs({3, 4}) do kept[#kept + 1] = function() return item end end
  while true do
    local broken = 5
    kept[#kept + 1] = function() return broken end
    if broken then break end
  end
  local n = 6
  ::again::
  do
    local jumped = n
    kept[#kept + 1] = function() return jumped end
    n = n + 1
    if n < 8 then goto again end
  end
  pcall(function()
    local thrown = 8
    kept[#kept + 1] = function() return thrown end
    error()
  end)
  assert(#kept == 8)
  for i, get in ipairs(kept) do assert(get() == i) end
end

do -- An open upvalue outlives the last reference to its coroutine.
  local get, set = coroutine.wrap(function()
    local value = {"first"}
    coroutine.yield(function() return value[1] end, function(text) value = {text} end)
  end)()
  collectgarbage()
  assert(get() == "first")
  set("second")
  collectgarbage()
  assert(get() == "second")
end

do -- Globals are fields of whatever _ENV is in scope.
  local environment = {y = 2}
  assert(load("x = y + 1; do local _ENV = {}; x = 0 end", "=chunk", "t", environment))()
  results(environment.x, rawget(_G, "x"))(3, nil)
  local chunk = assert(load("return name"))
  for i = 1, 6 do
    debug.setupvalue(chunk, 1, {["other" .. i] = 0, name = i})
    assert(chunk() == i)
  end
end
