-- Buffers in messages, snapshots and the sandbox.
local apolune = require "apolune"
local bit = require "apolune.bit"
local buffer = require "apolune.buffer"
local expect = require "support.expect"

local function run(...) return apolune.spawn(...):join() end
local long = ("0123456789"):rep(1000)

do -- A channel moves a buffer. Its bytes are not copied, and the receiver appends in place.
  local channel, sent = apolune.channel(), buffer.new(20000):put("skipped", long):skip(7)
  local exported = expect.counted("strings.exported", function() channel:send({ sent, sent }, sent) end)
  assert(#sent == 0 and sent:put("new"):tostring() == "new")
  assert(exported == 1 or expect.memory_is_refused)
  expect.results(run(function()
    local list, received = channel:receive()
    local before = apolune.stats()["buffers.allocated"]
    received:put "!"
    return list[1] == received and list[2] == received, apolune.stats()["buffers.allocated"] - before, received:get()
  end))(true, true, 0, long .. "!")
end

do -- A send that fails moves nothing.
  local channel, kept = apolune.channel(1), buffer.new():put(long)
  channel:send(1)
  expect.results(channel:sendwithin(0, kept))(nil, "timeout")
  expect.error("is a thread", channel.send, channel, kept, { { (coroutine.running()) } })
  assert(kept:put("!"):get() == long .. "!")
  expect.error("bytes is a buffer", apolune.publish, "buffers", { bytes = kept })
end

do -- The dictionaries go with it.
  local channel = apolune.channel()
  channel:send(buffer.new({ dict = { "key" } }):encode { key = 1 })
  assert(channel:receive():decode().key == 1)
end

do -- `spawn` and `join` copy a buffer, as they do a table. The modules are the worker's own.
  local own = buffer.new(20000):put(long)
  local ok, returned, are_own = run(function()
    return own:put "worker", bit == require "apolune.bit" and buffer == require "apolune.buffer"
  end)
  assert(ok and are_own and own:put("starter"):get() == long .. "starter" and returned:get() == long .. "worker")
end

do -- Each state that is made from a snapshot has its own buffer.
  local snapshot = apolune.snapshot(function()
    local Class = {}
    saved = { Class = Class, buffer.new({ dict = { "key" }, metatable = { Class } }):put("--", long):skip(2) }
    saved.tree = { setmetatable({ key = 1 }, Class) }
  end)
  for _, suffix in ipairs { "a", "b" } do
    expect.results(run({ snapshot = snapshot }, function()
      local b = saved[1]
      return b:put(suffix):get(), #b:encode(saved.tree), getmetatable(b:decode()[1]) == saved.Class, #buffer.new()
    end))(true, long .. suffix, 13, true, 0)
  end
end

do -- The sandbox has both modules, and no way to an address.
  expect.results(run({ sandbox = true }, function()
    return require("apolune.buffer").new():put(require("apolune.bit").bnot(0)):get()
  end))(true, "-1")
  local pointer = "\5\1\0\0\0\0\0\0\0"
  local _, _, message = run({ sandbox = true }, pcall, buffer.decode, pointer)
  assert(message:find "tag 0x05", message)
  _, _, message = run({ sandbox = true }, pcall, buffer.encode, buffer.decode(pointer))
  assert(message:find "cannot serialize", message)
end
