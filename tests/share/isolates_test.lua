-- Isolates and channels, from Lua.
-- luacheck: globals MINE
local apolune = require "apolune"
local expect = require "support.expect"
local spawn, channel = apolune.spawn, apolune.channel

do -- Joining gives what pcall() would.
  local function echo(...) return select("#", ...), ... end
  expect.results(spawn(echo, 1, nil, "x", nil):join())(true, 4, 1, nil, "x", nil)
  expect.results(spawn(function() end):join())(true)
  expect.results(spawn(math.max, 1, 2):join())(true, 2)
  expect.results(spawn(error, "broken", 0):join())(false, "broken")
  local ok, reason = spawn(function() error { code = 7 } end):join()
  assert(not ok and reason.code == 7)
  expect.results(spawn(function() return 1, { io.stdout } end):join())(false, "cannot send: result #2[1] is a userdata")
  expect.results(spawn(function() error(io.stdout) end):join())(false, "cannot send: error #1 is a userdata")
  local isolate = spawn(function() end)
  isolate:join()
  expect.error("isolate has been joined", isolate.join, isolate)
  expect.error("function or module name expected", spawn, 1)
  expect.error("argument #2.file is a userdata", spawn, print, { file = io.stdout })
end

do -- It has its own globals, and its own copies of upvalues.
  MINE = true
  local count = 1
  local function bump() count = count + 1 end
  expect.results(spawn(function() bump() return MINE, count end):join())(true, nil, 2)
  assert(count == 1)
end

do -- A module is found by the starter's path. What it returns is called, if it is a function.
  local name = os.tmpname()
  local file = assert(io.open(name, "w"))
  file:write "local name = ... return name == 'data' and 5 or function(n) return name, n + 1 end"
  file:close()
  local path = package.path
  package.path = name
  expect.results(spawn("worker", 1):join())(true, "worker", 2)
  expect.results(spawn("data"):join())(true, 5)
  package.path = path
  os.remove(name)
  local ok, reason = spawn("no.such.module"):join()
  assert(not ok and reason:find("module 'no.such.module' not found", 1, true))
end

do -- Values are copied with their cycles and metatables; shared ones keep their identity.
  local rules, queue, finalized = apolune.publish("rules", { check = function() end }), channel(), channel()
  local sent = setmetatable({ 1, nil, 3, rules = rules, check = rules.check, [0.5] = ("z"):rep(80), log = finalized },
    { __gc = function(self) self.log:send(self[1]) end })
  sent.self = sent
  assert(queue:send(sent, sent, nil))
  sent[1] = 2
  local function receive()
    local copy, again = queue:receive()
    assert(copy ~= sent and copy == again and copy.self == copy and copy[3] == 3 and copy[0.5] == sent[0.5])
    assert(copy.rules == rules and copy.check == rules.check)
    copy.writable = true
  end
  receive()
  collectgarbage()
  assert(finalized:receive(0) == 1 and sent[1] == 2)
end

do -- A message keeps alive the shared tables in it.
  local queue = channel()
  queue:send(apolune.publish("brief", { ("w"):rep(50) }))
  apolune.publish("brief", nil)
  collectgarbage()
  assert(queue:receive()[1] == ("w"):rep(50))
end

do -- Timeouts and closing.
  local queue = channel()
  expect.results(queue:receive(0))(nil, "timeout")
  expect.results(queue:receive(0.001))(nil, "timeout")
  local waiter = spawn(function() return queue:receive() end)
  expect.results(waiter:join(0.001))(nil, "timeout")
  queue:close()
  expect.results(waiter:join())(true, nil, "closed")
  queue = channel()
  queue:send(false)
  queue:close()
  expect.results(queue:send(1))(nil, "closed")
  expect.results(queue:receive())(false)
  expect.results(queue:receive())(nil, "closed")
  expect.error("value expected, not nil", queue.send, queue, nil)
  expect.error("value #2 is a thread", queue.send, queue, 1, coroutine.running())
  expect.error("timeout must be zero or more", queue.receive, queue, 0 / 0)
  expect.error("capacity must be positive", channel, 0)
  expect.error("is a userdata", apolune.publish, "handles", { queue })
end

do -- A full channel makes its sender wait.
  local queue = channel(1)
  local sender = spawn(function() return queue:send(1), queue:send(2) end)
  expect.results(sender:join(0.01))(nil, "timeout")
  assert(queue:receive() == 1)
  expect.results(sender:join())(true, true, true)
end

do -- Each message reaches one of several workers, which answer on a channel that it brings.
  local requests, replies, workers = channel(4), channel(), {}
  for i = 1, 3 do
    workers[i] = spawn(function()
      while true do
        local number, reply_to = requests:receive()
        if not number then return end
        reply_to:send(number * number)
      end
    end)
  end
  for number = 1, 100 do requests:send(number, replies) end
  requests:close()
  local sum = 0
  for _ = 1, 100 do sum = sum + replies:receive() end
  for _, worker in ipairs(workers) do assert(worker:join()) end
  assert(sum == 338350 and replies:receive(0) == nil)
end

do -- A loop that calls nothing, on another thread, sees a patch.
  local flags, started = apolune.publish("flags", { is_running = true }), channel()
  local spinner = spawn(function()
    started:send(true)
    while flags.is_running do end -- luacheck: ignore
  end)
  started:receive()
  expect.results(spinner:join(0.02))(nil, "timeout")
  apolune.patch(flags, { is_running = false })
  expect.results(spinner:join(60))(true)
end

do -- The example runs.
  local output, status = expect.output(("dofile(%q)"):format(os.getenv "APOLUNE_SOURCE_DIR" .. "/examples/workers.lua"))
  assert(not status and output:find "served 2000 requests", output)
end
