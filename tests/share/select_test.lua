-- Waiting on several channels, and what else a server needs of one.
local apolune = require "apolune"
local expect = require "support.expect"
local spawn, channel, select = apolune.spawn, apolune.channel, apolune.select

do -- It gives the channel, and then all the values.
  local a, b = channel(), channel()
  expect.results(select({ a, b }, 0))(nil, "timeout")
  expect.results(select({ a, b }, 0.001))(nil, "timeout")
  b:send(false, nil, 3)
  expect.results(select { a, b, b })(b, false, nil, 3)
  expect.error("item 2 is not a channel", select, { a, io.stdout })
  expect.error("table expected", select, a)
  expect.error("timeout must be zero or more", select, { a }, -1)
end

do -- A closed channel gives what it holds, and is then passed over until all are closed.
  local a, b = channel(), channel()
  a:send "last"
  a:close()
  expect.results(select { a, b })(a, "last")
  expect.results(select({ a, b }, 0))(nil, "timeout")
  local waiter = spawn(select, { a, b })
  expect.results(waiter:join(0.002))(nil, "timeout")
  b:close()
  expect.results(waiter:join())(true, nil, "closed")
  expect.results(select {})(nil, "closed")
end

do -- Ready channels take turns, whatever their backlogs. New ones do not jump the queue.
  local list = {}
  for i = 1, 40 do
    list[i] = channel()
    for _ = 1, 3 do list[i]:send(i) end
  end
  for turn = 0, 79 do expect.results(select(list))(list[turn % 40 + 1], turn % 40 + 1) end
  local newcomer = channel()
  newcomer:send(0)
  expect.results(select { newcomer, list[40] })(list[40], 40)
end

do -- It obeys limits, in the sandbox too.
  local idle = { channel(), channel() }
  local function wait() return apolune.select(idle) end
  expect.results(spawn({ time_limit = 0.01, sandbox = true }, wait):join())(false, "time limit exceeded")
  local waiter = spawn(wait)
  waiter:join(0.002)
  waiter:interrupt()
  -- A waiter that has been told to stop takes no message with it.
  idle[2]:send "kept"
  expect.results(waiter:join())(false, "interrupted")
  expect.results(idle[2]:receive(0))("kept")
end

do -- A send can time out, and a channel has a length.
  local queue = channel(2)
  assert(#queue == 0 and queue:sendwithin(0, "a", 1) and queue:sendwithin(nil, "b") and #queue == 2)
  expect.results(queue:sendwithin(0, "c"))(nil, "timeout")
  expect.results(queue:sendwithin(0.001, "c"))(nil, "timeout")
  local sender = spawn(function() return queue:sendwithin(1000, "d") end)
  expect.results(queue:receive())("a", 1)
  expect.results(sender:join())(true, true)
  queue:close()
  expect.results(queue:sendwithin(0, "e"))(nil, "closed")
  assert(#queue == 2 and queue:receive() == "b" and queue:receive() == "d" and #queue == 0)
  expect.error("bad argument #3", queue.sendwithin, queue, 1)
  expect.error("number expected", queue.sendwithin, queue, "soon", 1)
end

do -- A state has one handle for each channel, however that comes.
  local carrier, reply = channel(), channel()
  local worker = spawn(function(first)
    local second, set = carrier:receive()
    return rawequal(first, second) and set[first], first
  end, reply)
  carrier:send(reply, { [reply] = "found" })
  expect.results(worker:join())(true, "found", reply)
end

do -- A handle that has been collected, or finalized by hand, has a successor.
  local carrier = channel()
  local function send_twice()
    local inner = channel()
    inner:send "still here"
    carrier:send(inner)
    carrier:send(inner)
  end
  send_twice()
  collectgarbage()
  local first = carrier:receive()
  getmetatable(first).__gc(first)
  expect.error("item 1 is not a channel", select, { first })
  local second = carrier:receive()
  assert(second ~= first and second:receive(0) == "still here")
end

do -- Senders, receivers and selecting receivers lose no message, and no waking.
  local queues, senders, receivers = { channel(1), channel(2), channel() }, {}, {}
  for seed, queue in ipairs(queues) do
    senders[seed] = spawn(function()
      for number = 1, 150 do
        while not queue:sendwithin(number % 3 * 1e-5, number) do end -- luacheck: ignore
      end
      queue:close()
    end)
  end
  for seed, list in ipairs { queues, { queues[3], queues[1] }, { queues[2] } } do
    receivers[seed] = spawn(function()
      local sum = 0
      repeat
        local from, number = select(list, seed == 2 and math.random() * 1e-4 or nil)
        if from then sum = sum + number end
      until number == "closed"
      return sum
    end)
  end
  local total = 0
  for seed = 1, 3 do
    assert(senders[seed]:join())
    local _, sum = assert(receivers[seed]:join())
    total = total + sum
  end
  assert(total == 3 * 150 * 151 // 2)
end
