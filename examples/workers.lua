-- Worker threads price orders from one shared copy of the rules, while the rules are patched.
--   build/apolune examples/workers.lua
local apolune = require "apolune"

local WORKER_COUNT, REQUEST_COUNT, REQUESTS_PER_VERSION = 4, 2000, 500

local Rules = {}
Rules.__index = Rules

-- A patch never lands within an expression that only reads, so these three are of one version.
function Rules:price(order)
  local version, unit_price, discount = self.version, self.prices[order.item], self.discount
  return unit_price * order.quantity * (100 - discount) // 100, version
end

local rules = apolune.publish("rules", setmetatable({ version = 1, discount = 0, prices = { tea = 300 } }, Rules))

local function serve(requests, replies)
  local current = apolune.shared "rules"
  local served = 0
  while true do
    local order = requests:receive()
    if not order then return served end
    replies:send(current:price(order))
    served = served + 1
  end
end

local requests, replies = apolune.channel(16), apolune.channel()
local workers = {}
for i = 1, WORKER_COUNT do workers[i] = apolune.spawn(serve, requests, replies) end

for number = 1, REQUEST_COUNT do
  requests:send { item = "tea", quantity = 2 }
  if number % REQUESTS_PER_VERSION == 0 and number < REQUEST_COUNT then
    apolune.patch(rules, {
      version = rules.version + 1, discount = rules.discount + 5, prices = { tea = rules.prices.tea + 50 },
    })
  end
end
requests:close()

local price_by_version, count_by_version = {}, {}
for _ = 1, REQUEST_COUNT do
  local price, version = replies:receive()
  assert((price_by_version[version] or price) == price, "a worker saw half a patch")
  price_by_version[version], count_by_version[version] = price, (count_by_version[version] or 0) + 1
end
for version, price in ipairs(price_by_version) do
  print(("version %d priced %d orders at %d"):format(version, count_by_version[version], price))
end

local total = 0
for _, worker in ipairs(workers) do total = total + select(2, assert(worker:join())) end
print(("%d workers served %d requests"):format(WORKER_COUNT, total))
