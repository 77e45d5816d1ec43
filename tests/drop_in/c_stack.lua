-- Prints the C stack that each kind of recursion takes, on Apolune or on PUC Lua. A line has the
-- kind, the bytes for each level, and the bytes in all when it goes on until it ends in an error.
local c_stack = require "c_stack"
local kinds = require("drop_in.recursions").kinds
local has_apolune, apolune = pcall(require, "apolune")

-- The first levels may differ from the rest, and so are left out of the figure for each level.
local FEW, MANY, WARMING_RUNS = 20, 44, 3

local function compiled_count() return has_apolune and apolune.stats()["jit.compiled"] end

-- With --jit=eager the compiler runs on the measured stack, so a run that has compiled is repeated.
local function bytes_for(kind, levels)
  local compiled_before = compiled_count()
  local bytes, message = c_stack.measure(kind.run, levels)
  assert((message ~= nil) == (levels == math.huge), kind.name .. ": " .. (message or "no error"))
  return compiled_count() == compiled_before and bytes or bytes_for(kind, levels)
end

-- Collections would add to a figure now and then. So would the dynamic linker, on a first run.
collectgarbage("stop")
for _, kind in ipairs(kinds) do
  for _ = 1, WARMING_RUNS do kind.run(MANY) end
  pcall(kind.run, math.huge)
  local level_bytes = (bytes_for(kind, MANY) - bytes_for(kind, FEW)) // (MANY - FEW)
  print(kind.name, level_bytes, bytes_for(kind, math.huge))
  collectgarbage()
end
