-- A Lua module for imports_test.lua. It has state of its own, and is a class.
local Tally = { rate = 1 }
Tally.__index = Tally

local total = 0

function Tally.add(amount)
  total = total + amount * Tally.rate
  return total
end

function Tally.is_instance(value) return getmetatable(value) == Tally end

return Tally
