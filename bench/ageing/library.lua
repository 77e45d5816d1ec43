-- The one text that every state of ageing.c loads, so its feedback meets the tables of every tenant.
local library = {}

function library.class(base)
  local class = setmetatable({}, base)
  class.__index = class
  return class
end

function library.total(items)
  local sum = 0
  for i = 1, #items do sum = sum + items[i].price * items[i].count end
  return sum
end

function library.sum(items, measure)
  local sum = 0
  for _, item in ipairs(items) do sum = sum + measure(item) end
  return sum
end

function library.encode(record)
  local parts = {}
  for name, value in pairs(record) do parts[#parts + 1] = name .. "=" .. value end
  return table.concat(parts, "&")
end

return library
