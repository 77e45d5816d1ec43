-- A comparison can tell the compiler how many values `...` has, and that may be more than it has slots for.
local jit = require "support.jit"

local prelude = [[
  local function first(a) return a end
  local function pass(...) return ... end
  local function last(...) return (select(-1, ...)) end
  local callable = setmetatable({}, { __call = function(_, a) return a end })
]]

-- Each body is true if it has seen the values 1 to COUNT.
local bodies = {
  "return last(whole(...)) == COUNT",
  "return first(...) == 1",
  "return last(pass(...)) == COUNT",
  "return select(2, pcall(last, ...)) == COUNT",
  "return callable(...) == 1",
  "return last(assert(...)) == COUNT",
  "return select(2, 0, ...) == 1 and last(select(2, 0, ...)) == COUNT",
  "return #{ ... } == COUNT",
  "return math.max(...) == COUNT",
}
local values = {}
for i = 1, 1000 do values[i] = i end

-- What becomes known is the count plus that of the arguments before it, so those vary.
for _, count in ipairs { 3, 9, 270, 1000 } do
  for number, before in ipairs { "", "0, ", "0, 0, " } do
    local test = ("select('#', %s...) == COUNT + %d"):format(before, number - 1)
    for _, body in ipairs(bodies) do
      local text = prelude .. ("local function whole(...) if %s then return ... end end\n"):format(test) ..
        ("return function(...) if %s then %s end end"):format(test, body)
      local f = assert(load((text:gsub("COUNT", count))))()
      jit.settle(function() assert(f(table.unpack(values, 1, count)), body) end)
    end
  end
end

-- The count may also be one that no call can have.
local function never(...) if select("#", ...) == -300 then return ... end return "other" end
jit.settle(function() assert(never(1) == "other") end)
