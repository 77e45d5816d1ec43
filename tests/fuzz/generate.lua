-- generate(seed) returns the text of a program, and whether it may replace built-ins. The program
-- reports what it computes to the function that it is given, or to `print`.
local Writer = require "fuzz.writer"
local utilities = require "fuzz.utilities"

local random = math.random

local function with_utilities(text)
  for i = #utilities, 1, -1 do
    local name, definition = table.unpack(utilities[i])
    if text:find(name, 1, true) then text = definition .. "\n" .. text end
  end
  return text
end

return function(seed)
  math.randomseed(seed)
  -- A few programs run long enough for the background compiler to finish before their surprises.
  local rounds = random(32) == 1 and random(600, 1200) or random(16, 40)
  local settings = { rounds = rounds, surprises = {}, is_intrusive = random(6) == 1 }
  for i = 1, 3 do settings.surprises[i] = random(rounds // 2, rounds - 3) end

  local writer = Writer.new(settings)
  writer:write("basics")
  for _ = 1, random(3, 8) do writer:write("state") end
  if random(3) > 1 then writer:write("classes") end
  for _ = 1, random(1, 4) do writer:write("helper") end
  writer:write("main")
  for _, key in ipairs({ "@list", "@sparse", "@map", "@holder" }) do
    for _, variable in ipairs(writer.scope:all(key)) do writer:emit("note(" .. variable.name .. ")") end
  end

  local header = ("local note, tick = ... or print, 0 -- seed %d\n"):format(seed)
  return header .. with_utilities(table.concat(writer.lines, "\n")) .. "\n", settings.is_intrusive
end
