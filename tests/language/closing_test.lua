-- To-be-closed variables.
local expect = require "support.expect"
local results = expect.results

local log = {}
local function resource(name, action)
  return setmetatable({}, {__close = function(_, problem)
    log[#log + 1] = problem and name .. ":" .. problem or name
    if action then action() end
  end})
end
local function logged()
  local text = table.concat(log, " ")
  log = {}
  return text
end
local function fail(message) return function() error(message, 0) end end

do
  local _ <close> = resource("a")
  local _ <close> = nil
  local _ <close> = false
  local _ <close> = resource("b")
end
assert(logged() == "b a")

local function returning(...)
  local _ <close> = resource("a", function() return string.rep("x", 3, ","), 1, 2, 3 end)
  return ...
end
results(returning(1, nil, 3))(1, nil, 3)
results(returning())()
assert(logged() == "a a")

do -- A return in their scope is not a tail call.
  local function caller()
    local _ <close> = resource("a")
    return logged()
  end
  results(caller(), logged())("", "a")
end

for _ in next, {1, 2}, nil, resource("end") do log[#log + 1] = "body" end
for item in next, {1, 2}, nil, resource("break") do
  if item then break end
end
assert(logged() == "body body end break")

-- An error while closing replaces the one before, and the rest are still closed.
results(pcall(function()
  local _ <close> = resource("a")
  local _ <close> = resource("b", fail("second"))
  local _ <close> = resource("c")
  error("first", 0)
end))(false, "second")
assert(logged() == "c:first b:first a:second")

results(xpcall(function()
  local _ <close> = resource("a", fail("second"))
  error("first", 0)
end, string.upper))(false, "SECOND")
assert(logged() == "a:FIRST")

expect.error("variable 'x' got a non-closable value", load("local x <close> = {}"))
expect.error("variable '(for state)' got a non-closable value", load("for _ in next, {}, nil, 1 do end"))
expect.error("attempt to call a nil value (metamethod 'close')", function()
  local x <close> = resource("a")
  getmetatable(x).__close = nil
end)

do -- Closing can yield: at the end of a block, in a return, and while an error unwinds.
  local resume = coroutine.wrap(function()
    do local _ <close> = resource("block", coroutine.yield) end
    local _ <close> = resource("return", coroutine.yield)
    return pcall(function()
      local _ <close> = resource("error", coroutine.yield)
      error("why", 0)
    end)
  end)
  for _, name in ipairs({"block", "error:why", "return"}) do
    resume()
    assert(logged() == name)
  end
  results(resume())(false, "why")
end

local function suspended(action)
  local thread = coroutine.create(function()
    local _ <close> = resource("a")
    local _ <close> = resource("b", action)
    error(coroutine.yield(), 0)
  end)
  coroutine.resume(thread)
  return thread
end

results(coroutine.close(suspended()), logged())(true, "b a")
results(coroutine.close(suspended(fail("bad"))))(false, "bad")
assert(logged() == "b a:bad")
assert(select(2, coroutine.close(suspended(coroutine.yield))):find("attempt to yield across"))
logged()

do -- A coroutine that fails keeps its variables until it is closed. A wrapped one closes itself.
  local thread = suspended()
  results(coroutine.resume(thread, "why"), logged())(false, "")
  results(coroutine.close(thread))(false, "why")
  results(logged(), coroutine.close(thread))("b:why a:why", true)
  results(pcall(coroutine.wrap(function()
    local _ <close> = resource("a")
    error(42)
  end)))(false, 42)
  assert(logged() == "a:42")
end

do -- A `break` closes the body's variables, and then the loop's value.
  local order = {}
  local function closer(name) return setmetatable({}, { __close = function() order[#order + 1] = name end }) end
  for index in next, { 1, 2 }, nil, closer "loop" do
    local _ <close> = closer "body"
    if index == 1 then break end
  end
  assert(table.concat(order, " ") == "body loop")
end
