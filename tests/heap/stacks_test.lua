-- Stacks that were once deep shrink, with their frames and open upvalues intact.
local expect = require "support.expect"

local function depth(n) return n == 0 and 0 or 1 + depth(n - 1) end
local items = {}
for i = 1, 3000 do items[i] = i end
local growers = {
  function() depth(1500) end,
  function() select("#", table.unpack(items)) end,
}

local function suspended_worker(grow)
  local worker = coroutine.wrap(function()
    local count = 0
    local function bump() count = count + 1 end
    grow()
    while true do
      assert(pcall(coroutine.yield, bump, count))
    end
  end)
  return worker, (worker())
end

local function step_until_shrunk()
  for _ = 1, 3 do
    repeat until collectgarbage "step"
  end
end

for _, collect in ipairs { collectgarbage, step_until_shrunk } do
  for _, grow in ipairs(growers) do
    collectgarbage()
    local before = collectgarbage "count"
    local worker, bump
    local shrunk = expect.counted("stacks.shrunk", function()
      worker, bump = suspended_worker(grow)
      collect()
    end)
    if not expect.memory_is_refused then
      assert(shrunk >= 1 and collectgarbage "count" - before < 20)
    end
    bump()
    assert(select(2, worker()) == 1)
  end
end

-- So does the stack of a thread that is waiting for the one that collects.
local shrunk = expect.counted("stacks.shrunk", function()
  depth(3000)
  coroutine.wrap(function() collectgarbage() end)()
end)
assert(shrunk >= 1 or expect.memory_is_refused)
