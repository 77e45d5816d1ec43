-- Limits on isolates that Lua starts.
local apolune = require "apolune"
local expect = require "support.expect"
local spawn = apolune.spawn

local function spin() while true do end end

do -- A time limit stops code, and also a wait.
  local full = apolune.channel(1)
  full:send(1)
  local waits = {
    spin,
    function() require("apolune").channel():receive() end,
    function(channel) channel:send(2) end,
  }
  for _, wait in ipairs(waits) do
    expect.results(spawn({ time_limit = 0.01 }, wait, full):join())(false, "time limit exceeded")
    local isolate = spawn(wait, full)
    expect.results(isolate:join(0.005))(nil, "timeout")
    isolate:interrupt()
    expect.results(isolate:join())(false, "interrupted")
    isolate:interrupt()
  end
end

do -- An interrupt may come before the isolate has started, or while it closes.
  local early = spawn(spin)
  early:interrupt()
  expect.results(early:join())(false, "interrupted")

  local signal = apolune.channel()
  local closing = spawn(function()
    package.loaded.kept = setmetatable({}, { __gc = function() signal:send(true) spin() end })
    return "done"
  end)
  signal:receive()
  closing:interrupt()
  expect.results(closing:join())(true, "done")
end

local function hog() return #("x"):rep(1 << 22) end

do -- A memory limit fails that isolate alone.
  expect.results(spawn({ memory_limit = 1 << 20 }, hog):join())(false, "not enough memory: memory limit reached")
  expect.results(spawn({ memory_limit = 1 }, hog):join())(false, "not enough memory: memory limit reached")
  expect.results(spawn(hog):join())(true, 1 << 22)
end

do -- An isolate cannot give its own children more than it has.
  local function delegate(settings) return require("apolune").spawn(settings, hog):join() end
  for _, settings in ipairs { {}, { memory_limit = 1 << 30 } } do
    expect.results(spawn({ memory_limit = 1 << 20 }, delegate, settings):join())(
      true, false, "not enough memory: memory limit reached")
  end
end

expect.results(spawn({ sandbox = true }, function(n) return n, io, require("apolune").spawn end, 1):join())(
  true, 1, nil, nil)

expect.error("unknown setting 'timelimit'", spawn, { timelimit = 1 }, spin)
expect.error("settings must have names", spawn, { 1 }, spin)
for _, bad in ipairs { 0, -1, 0 / 0, "1M" } do
  expect.error("'memory_limit' must be a positive number", spawn, { memory_limit = bad }, spin)
end
expect.error("bad argument #2", spawn, {})
