-- The traceback of a spawned isolate's error, and the warning that it gives if nobody joins it.
local apolune = require "apolune"
local expect = require "support.expect"

local function traceback_of(...)
  local isolate = apolune.spawn(...)
  assert(isolate:traceback() == nil)
  local results = table.pack(isolate:join())
  assert(results.n == 2 and results[1] == false)
  return isolate:traceback(), results[2]
end

local function assert_names(name, traceback)
  assert(traceback:find "^stack traceback:\n" and traceback:find("'" .. name .. "'", 1, true), traceback)
end

do -- The error is left as it is, whatever its type.
  local function inner(value) error(value, 0) end
  for _, value in ipairs { "text", 7, false } do
    local traceback, reason = traceback_of(function() inner(value) end)
    assert_names("inner", traceback)
    assert(reason == value)
  end
end

do -- One that is stopped says where it was.
  local ready = apolune.channel()
  local function spin()
    ready:send(true)
    while true do end
  end
  local isolate = apolune.spawn(function() spin() end)
  ready:receive()
  isolate:interrupt()
  expect.results(isolate:join())(false, "interrupted")
  assert_names("spin", isolate:traceback())
end

do -- An error for lack of memory has none, and nor has success.
  assert(traceback_of({ memory_limit = 1 << 20 }, string.rep, "x", 1 << 22) == nil)
  local isolate = apolune.spawn(pcall, error)
  assert(isolate:join() and isolate:traceback() == nil)
end

-- The finalizer runs as the isolate closes, which is after it has given any warning.
local PRELUDE = [[
  local apolune = require "apolune"
  local gate, closing = apolune.channel(), apolune.channel()
  local function work()
    KEPT = setmetatable({}, { __gc = function() closing:send(true) end })
    gate:receive()
    error("broken", 0)
  end
  local function start() HANDLE = apolune.spawn(work) end
  local function drop() HANDLE = nil collectgarbage() end
  local function finish() gate:send(true) closing:receive() end
]]

local function warnings_of(steps)
  local output, status = expect.output(PRELUDE .. steps)
  assert(not status, output)
  local _, count = output:gsub("Lua warning: error in an isolate that was not joined %(broken%)\nstack traceback:", "")
  assert(count > 0 or output == "", output)
  return count
end

assert(warnings_of "warn '@on' start() drop() finish()" == 1)
assert(warnings_of "warn '@on' start() finish() drop()" == 1)
assert(warnings_of "warn '@on' start() finish()" == 1)
assert(warnings_of "warn '@on' apolune.spawn(start):join() finish()" == 1)
assert(warnings_of "warn '@on' start() finish() HANDLE:join() drop()" == 0)
assert(warnings_of "start() drop() finish()" == 0)
