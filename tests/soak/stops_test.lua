-- An isolate that is stopped just as it hands over its outcome leaves no message behind.
local apolune = require "apolune"

local function in_use() return apolune.stats()["memory.shared"] end

-- Packing the outcome takes longer than making it, so some of the limits run out meanwhile.
local function work(fails)
  local outcome = {}
  for i = 1, 10000 do outcome[i] = {} end
  return fails and error(outcome) or outcome
end

local before = in_use()
for i = 0, 40 do
  local _, outcome = apolune.spawn({ time_limit = 1e-4 * 1.15 ^ i }, work, i % 2 == 0):join()
  assert(outcome == "time limit exceeded" or #outcome == 10000)
end
-- Each thread frees its task after it has answered.
for _ = 1, 1000 do
  if in_use() > before then apolune.channel():receive(0.002) collectgarbage() end
end
assert(in_use() == before, in_use() - before)
