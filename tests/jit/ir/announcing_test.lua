local ir = require "support.ir"

-- There is one stop for each line, however many branches are inside it.
local function clamp(n)
  local doubled = n > 0 and n * 2 or 0
  local negated = -doubled
  return negated
end
ir.announcing(clamp, 3):count("ANNOUNCE call", 1):count("ANNOUNCE line", 3):count("ANNOUNCE return", 1)

-- A line keeps its speculation, but calls what plain code would inline.
local function square(x) return x * x end
local function norm(point) return math.sqrt(square(point.x) + point.y) + 1 end
local point = {x = 3, y = 4}
ir.of(norm, point):count("CALL_*", 0)
ir.announcing(norm, point):count("CALL_CLOSURE", 1):count("CALL_C *", 1):count("OPERATE", 0)
