-- libuv's loop calls back into Lua, and its thread pool runs Lua states of its own.
local uv = require "luv"

local listener, client, received = uv.new_tcp(), uv.new_tcp(), {}
assert(listener:bind("127.0.0.1", 0))
listener:listen(1, function()
  local peer = uv.new_tcp()
  listener:accept(peer)
  listener:close()
  peer:read_start(function(_, bytes)
    if bytes then received[#received + 1] = bytes else peer:close() end
  end)
end)
client:connect("127.0.0.1", listener:getsockname().port, function()
  for n = 1, 100 do client:write(("%03d"):format(n)) end
  client:shutdown(function() client:close() end)
end)

local total = 0
local work = uv.new_work(function(limit)
  local sum = 0
  for i = 1, limit do sum = sum + i end
  return sum
end, function(sum) total = total + sum end)
for _ = 1, 8 do work:queue(10000) end

uv.run()
assert(#table.concat(received) == 300 and table.concat(received):sub(-6) == "099100")
assert(total == 8 * 50005000)

-- The loop waits on a channel by its descriptor.
local apolune = require "apolune"
local queue, sum, call_count = apolune.channel(4), 0, 0
local watcher = uv.new_poll(queue:descriptor())
watcher:start("r", function()
  local number, reason = queue:receive(0)
  assert(reason ~= "timeout")
  call_count = call_count + 1
  if number then sum = sum + number else watcher:close() end
end)
local sender = apolune.spawn(function()
  for number = 1, 100 do queue:send(number) end
  queue:close()
end)
uv.run()
assert(sender:join() and sum == 5050 and call_count == 101)
