-- The program of a tenant, and of a reload. It gives the function that serves a request. ageing.c puts a
-- number in place of each capital N after an underscore, so the atoms, shapes and pattern are all new.
local library = ...
local Goods = library.class()
local Item = library.class(Goods)

function Goods:weight_N() return self.mass_N * self.count end

local function weigh(item) return item:weight_N() end

return function(item_count)
  local items = {}
  for i = 1, item_count do
    items[i] = setmetatable({ kind_N = "parcel_N", price = i + 0.5, count = 2, mass_N = 3 }, Item)
  end
  local reply = library.encode { total_N = library.total(items), weight_N = library.sum(items, weigh) }
  assert(tonumber(reply:match "weight_N=(%d+)") == 6 * item_count)
end
