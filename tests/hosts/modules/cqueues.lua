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
