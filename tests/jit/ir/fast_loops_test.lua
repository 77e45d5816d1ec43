-- Which loops get a fast loop, and what is left in it.
local ir = require "support.ir"

local function filled(value)
  local items = {}
  for i = 1, 20 do items[i] = value end
  return items
end
local a, b, integers, others = filled(0.5), filled(0.5), filled(1), filled(1)

-- Each array has one test for the tags of a group, and there is a poll only for each stretch.
local code = ir.of(function(t, u, x) for i = 1, #t do t[i] = t[i] + x * u[i] end end, a, b, 0.0)
code.fast:has_in_order("VECTOR_LOAD", "LANEWISE FLOAT_MULTIPLY", "LANEWISE FLOAT_ADD", "VECTOR_STORE")
  :count("LOAD *4 bytes", 2):lacks("GUARD", "POLL", "SPREAD", "cell.tag")
code.loop:count("POLL", 2):has("SELECT *1024", "VECTORS_END")

-- A helper may take long, so a loop that has one polls more often.
ir.of(function(t, u, v) for i = 1, #t do t[i] = math.sin(u[i] + v[i] + t[i]) end end, filled(0.5), a, b)
  .loop:has("HELPER", "SELECT *, 64")

-- Vectors serve in either direction, with offsets, and with other ways to count.
ir.of(function(t, u, k) for i = 15, 2, -1 do t[i] = u[i - k] - u[i + 1] end end, a, b, 1).fast:has "VECTOR_STORE"
ir.of(function(t, n) local i = 1 while i <= n do t[i] = t[i] >> 1 i = i + 1 end end, others, 20)
  .fast:has "LANEWISE_SHIFT"
local zero_based = filled(0.5)
zero_based[0] = 0.5
ir.of(function(t) for i = 0, 19 do t[i] = math.sqrt(t[i]) end end, zero_based).fast:has "LANEWISE_ROOT"

-- An item that the loop might change is read once, if no store comes to it.
ir.of(function(m, k) for j = 1, 20 do m[1][j] = m[2][k] * m[2][j] end end, {a, b}, 3)
  .fast:has "LANEWISE":lacks "Table.array"

-- Integers may be summed in any order. Floats may not, so their loop is unrolled.
ir.of(function(t) local sum = 0 for i = 1, #t do sum = sum + t[i] end return sum end, integers).fast:has "LANEWISE ADD"
ir.of(function(t) local sum = 0.0 for i = 1, #t do sum = sum + t[i] end return sum end, a)
  .fast:count("FLOAT_ADD", 4):lacks("LANEWISE", "GUARD", "POLL")

-- So is a loop in which an iteration needs the one before.
ir.of(function(t) for i = 2, #t do t[i] = t[i - 1] | t[i] end end, others).fast:count("STORE", 4):lacks "LANEWISE"

-- And one over `ipairs`, whose item is read an iteration ahead.
ir.of(function(t, u) for i, v in ipairs(u) do t[i] = -v end end, a, b)
  .fast:count("FLOAT_XOR", 4):lacks("GUARD", "cell.tag")

-- Tags are filled a group at a time.
ir.of(function(t) for i = 1, #t do t[i] = true end end, filled(false))
  .fast:count("STORE", 1):has "STORE *4 bytes":lacks "LOAD"

-- What only some iterations load and check is done once too.
local function count_matches(t, u, counts)
  for i = 1, #t do
    if t[i] == 1 then counts[i] = math.max(u[i], counts[i]) end
  end
end
local mixed = filled(1)
mixed[1] = 2
ir.of(count_matches, mixed, integers, filled(0))
  .fast:count("STORE", 4):has "SELECT":lacks("GUARD", "Table.array", "FIND_SLOT")

-- A search leaves it to the original loop to return.
local rising = filled(1)
rising[20] = 5
ir.of(function(t) for i = 1, #t do if t[i] > 1 then return i end end end, rising).fast:lacks("GUARD", "cell.tag")

-- These have none: too short, no array, a table that grows, and a call.
ir.of(function(t) for i = 1, 4 do t[i] = t[i] + 0.0 end end, a).loop:count("POLL", 1)
ir.of(function(n) local sum = 0 for i = 1, n do sum = sum ~ i end return sum end, 20).loop:count("POLL", 1)
ir.of(function(t) local u = {} for i = 1, #t do u[i] = t[i] end return u end, a).loop:count("POLL", 1)
ir.of(function(t) for i = 1, #t do t[i] = #os.date "%Y" end end, others).loop:count("POLL", 1)
