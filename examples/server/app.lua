-- This runs once, before the snapshot is taken. Edit it, and send the server SIGHUP.
local rules = ...
local json = require "dkjson"
local stringx = require "pl.stringx"

-- Each request has a state of its own, so each finds this at zero.
local served = 0

local function reply(status, value)
  served = served + 1
  value.served = served
  return status, json.encode(value, { keyorder = { "customer", "total", "count", "error", "served" } })
end

local function is_order(order)
  if type(order) ~= "table" or type(order.customer) ~= "string" or type(order.items) ~= "table" then return false end
  for _, item in ipairs(order.items) do
    local count = type(item) == "table" and type(item.name) == "string" and item.count
    if type(count) ~= "number" or count < 1 or count > 1000 or count % 1 ~= 0 then return false end
  end
  return true
end

local function quote(order)
  local total = 0
  for _, item in ipairs(order.items) do
    local price = rules.prices[item.name]
    if not price then return reply(404, { error = "no such item" }) end
    total = total + price * item.count
  end
  if total >= rules.discount_from then total = total - math.floor(total * rules.discount_percent / 100) end
  return reply(200, { customer = stringx.title(stringx.strip(order.customer)), total = total })
end

-- A large number takes this past the limit on memory or on time.
local function count_primes(below)
  local primes = {}
  for number = 2, below - 1 do
    local is_prime = true
    for _, prime in ipairs(primes) do
      if prime * prime > number then break end
      if number % prime == 0 then
        is_prime = false
        break
      end
    end
    if is_prime then primes[#primes + 1] = number end
  end
  return reply(200, { count = #primes })
end

return function(path, body)
  if stringx.startswith(path, "/primes/") then return count_primes(tonumber(path:match "%d*$") or 0) end
  if path ~= "/order" then return reply(404, { error = "no such path" }) end
  local order = json.decode(body)
  if not is_order(order) then return reply(400, { error = "the body must be an order, in JSON" }) end
  return quote(order)
end
