-- Minor collections promote early while nearly all survivors last, and lose nothing by it.
local stats = require("apolune").stats
local is_stressed = (os.getenv "APOLUNE_OPTIONS" or ""):find "stress"
local COUNT = is_stressed and 3000 or 100000

local function early_promotions(action)
  local before = stats()["gc.early_promotions"]
  action()
  return stats()["gc.early_promotions"] - before
end

-- Each node is given new objects after it has been promoted, and the garbage between them is freed.
local nodes = {}
local growing = early_promotions(function()
  for i = 1, COUNT do
    nodes[i] = {id = i, {i}, garbage = {}}
    local earlier = nodes[(i + 1) // 2]
    earlier.garbage, earlier.later = nil, {name = "node " .. i, i}
  end
end)
assert(growing > 0 or is_stressed, "a growing heap was traced twice throughout")
for i, node in ipairs(nodes) do
  assert(node.id == i and node[1][1] == i)
  assert(not node.later or node.later.name == "node " .. node.later[1])
end
if is_stressed then return end

-- What lives for much less than a nursery is in use at one collection, and dead by the next.
local recent = {}
local function churn()
  for i = 1, 15 * COUNT do recent[i % 1000 + 1] = {i} end
end
nodes = nil
collectgarbage()
churn()
assert(early_promotions(churn) == 0 and #recent > 0 and nodes == nil, "objects that die young were promoted early")
