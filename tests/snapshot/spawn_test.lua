-- Snapshots from Lua, and the states that `spawn` makes from them.
local apolune = require "apolune"
local expect = require "support.expect"

local function run(...) return apolune.spawn(...):join() end

do -- Each worker starts where the preparation ended.
  local snapshot = apolune.snapshot(function(first) counts = { { first } } end, 10)
  local function bump()
    counts[1][1] = counts[1][1] + 1
    return counts[1][1]
  end
  assert(expect.counted("snapshots.states", function()
    for _ = 1, 3 do expect.results(run({ snapshot = snapshot }, bump))(true, 11) end
  end) == 3)
  local later = apolune.snapshot({ snapshot = snapshot }, bump)
  snapshot = nil
  collectgarbage()
  expect.results(run({ snapshot = later }, bump))(true, 12)
end

do -- A C module stays loaded, though the state that loaded it has closed, and so has each worker.
  local snapshot = apolune.snapshot(function() process = require "process" end)
  for _ = 1, 3 do
    expect.results(run({ snapshot = snapshot }, function() return process.change_folder "." end))(true, true)
  end
end

do -- A channel in a snapshot is the same channel, and a snapshot can hold another.
  local replies = apolune.channel()
  local snapshot = apolune.snapshot(function()
    held = { { replies }, apolune.snapshot(function() inner = 5 end) }
  end)
  expect.results(run({ snapshot = snapshot }, function()
    held[1][1]:send(held[1][1] == replies)
    return apolune.spawn({ snapshot = held[2] }, function() return inner end):join()
  end))(true, true, 5)
  expect.results(replies:receive(0))(true)
end

do -- What a worker has not yet looked at can be returned, published, used in a patch, and imported.
  local Class = {}
  package.loaded.class = Class
  local object = setmetatable({}, Class)
  local snapshot = apolune.snapshot(function()
    data = { { { 1, { 2 } } }, { { x = { 3 } } }, { { y = { 4 } } }, { { "x", {} } } }
    package.loaded.class = { __index = { size = 6, {} } }
  end)
  local ok, list, x, y, size = run({ snapshot = snapshot }, function()
    local shared = apolune.publish("snapshot", data[2][1])
    local x = shared.x[1]
    apolune.patch(shared, data[3][1], data[4][1])
    apolune.publish("snapshot", nil)
    return data[1], shared.x or x, shared.y[1], object.size
  end)
  expect.results(ok, list[1][2][1], x, y, size)(true, 2, 3, 4, 6)
  package.loaded.class = nil
end

do -- The sandbox and the limits are in the snapshot, and no setting loosens them.
  local snapshot = apolune.snapshot({ sandbox = true, memory_limit = 1 << 20 }, function() end)
  local function allocate() return os.getenv, pcall(string.rep, "x", 2 << 20) end
  expect.results(run({ snapshot = snapshot, sandbox = false, memory_limit = 1 << 30 }, allocate))(
    true, nil, false, "not enough memory: memory limit reached")
  expect.error("the snapshot is not of a sandbox", apolune.spawn,
    { snapshot = apolune.snapshot(function() end), sandbox = true }, print)
end

do -- A sandbox has its own copy of a module that it allows.
  local reference = require "support.pattern_reference"
  local function compare() return reference == require "support.pattern_reference", (pcall(require, "support.jit")) end
  local settings = { sandbox_modules = "support.pattern_*" }
  expect.results(run(settings, compare))(true, true, false)
  expect.results(run({ snapshot = apolune.snapshot(settings, function() end) }, compare))(true, true, false)
end

do -- No name makes an allowed library give an opener that is not allowed.
  local function try_names()
    return require("native.part").opened_by, pcall(require, "native"), (pcall(require, "native.p-native"))
  end
  expect.results(run({ sandbox_modules = "native.p*" }, try_names))(true, "native_part(native.part)", false, false)
end

expect.error("planned", apolune.snapshot, function() error "planned" end)
expect.error("cannot take a snapshot: _G.job is a coroutine", apolune.snapshot,
  function() job = coroutine.create(print) end)
expect.error("setting 'snapshot' must be a snapshot", apolune.spawn, { snapshot = io.stdout }, print)
expect.error("setting 'sandbox_modules' must be a string", apolune.spawn, { sandbox_modules = {} }, print)
