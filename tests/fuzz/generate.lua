-- generate(seed, is_large, shows_unspecified, uses_ffi, is_lua55) returns the text of a program. It
-- reports what it computes to the function that it is given, or to `print`. What Lua leaves unspecified
-- may differ from PUC Lua's, but not between Apolune's modes.
--
-- Compiling is most of what a program costs to check. A large one has about twenty functions and
-- loops to compile, and a small one about three.
local Writer = require "fuzz.writer"
local utilities = require "fuzz.utilities"

local random = math.random

-- A utility as a chunk of its own. Its text is the same in every program, so Apolune gives them all
-- one script, with the feedback and machine code that earlier programs have left in it.
local function as_shared(name, definition)
  local parameters = "note" .. (name ~= "pause" and definition:find("pause", 1, true) and ", pause" or "")
  local text = ("local %s = ... %s return %s"):format(parameters, definition:gsub("%s+", " "), name)
  return ("local %s = load([[%s]], '=%s')(%s)"):format(name, text, name, parameters)
end

for _, utility in ipairs(utilities) do utility.shared = as_shared(utility[1], utility[2]) end

local function with_utilities(text, are_shared)
  for i = #utilities, 1, -1 do
    local name, definition = table.unpack(utilities[i])
    if text:find(name, 1, true) then text = (are_shared and utilities[i].shared or definition) .. "\n" .. text end
  end
  return text
end

local function write_large(writer)
  for _ = 1, random(3, 8) do writer:write("state") end
  if random(3) > 1 then writer:write("classes") end
  for _ = 1, random(1, 4) do writer:write("helper") end
  writer:write("main")
end

local function write_small(writer)
  for _ = 1, random(2, 5) do writer:write("state") end
  if random(5) == 1 then writer:write("classes") end
  if random(3) == 1 then writer:write("helper") end
  writer:write("driven")
end

return function(seed, is_large, shows_unspecified, uses_ffi, is_lua55)
  math.randomseed(seed)
  -- A few programs run long enough for the background compiler to finish before their surprises.
  local is_long = random(is_large and 32 or 256) == 1
  local rounds = is_long and random(600, 1200) or is_large and random(16, 40) or random(7, 12)
  local settings = {
    rounds = rounds, surprises = {}, is_intrusive = random(6) == 1, is_large = is_large,
    shows_unspecified = shows_unspecified, uses_ffi = uses_ffi, is_lua55 = is_lua55,
  }
  for i = 1, is_large and 3 or 1 do settings.surprises[i] = random(rounds // 2 + 1, rounds - 2) end

  local writer = Writer.new(settings)
  writer:write("basics")
  if uses_ffi then writer:write("cstate") end
  if is_large then write_large(writer) else write_small(writer) end
  if uses_ffi then writer:write("creport") end
  for _, key in ipairs({ "@list", "@sparse", "@map", "@holder" }) do
    for _, variable in ipairs(writer.scope:all(key)) do
      writer:emit("note(" .. variable.name .. ")")
      if shows_unspecified then writer:emit(("note(keys_of(%s), rawlen(%s))"):format(variable.name, variable.name)) end
    end
  end

  local header = ("local note, tick = ... or print, 0 -- seed %d\n"):format(seed)
  return header .. with_utilities(table.concat(writer.lines, "\n"), not is_large) .. "\n"
end
