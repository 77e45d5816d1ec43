-- A scheduler in C resumes coroutines, which yield from inside C functions.
local cqueues, socket = require "cqueues", require "cqueues.socket"

local near, far = socket.pair()
local loop, total = cqueues.new(), 0
loop:wrap(function()
  for line in far:lines() do far:write(tonumber(line) * 2, "\n") end
end)
loop:wrap(function()
  cqueues.sleep(0.01)
  for n = 1, 200 do
    near:write(n, "\n")
    total = total + tonumber(near:read())
  end
  near:close()
end)
assert(loop:loop(20))
assert(loop:empty() and total == 40200)

loop:wrap(function() error("inside") end)
assert(select(2, loop:step()):find("inside"))

-- One coroutine waits on a channel by its descriptor, and another runs meanwhile.
local apolune = require "apolune"
local queue, gate, sum = apolune.channel(4), apolune.channel(), 0
local sender = apolune.spawn(function()
  gate:receive()
  for number = 1, 100 do queue:send(number) end
  queue:close()
end)
loop = cqueues.new()
loop:wrap(function()
  local readable = { pollfd = queue:descriptor(), events = "r" }
  repeat
    assert(cqueues.poll(readable) == readable)
    local number, reason = queue:receive(0)
    assert(reason ~= "timeout")
    sum = sum + (number or 0)
  until not number
end)
loop:wrap(function()
  cqueues.sleep(0.01)
  gate:send(true)
end)
assert(loop:loop(60))
assert(loop:empty() and sender:join() and sum == 5050)
