-- deepest_levels.lua STACK_BYTES: prints each kind of recursion, with the most levels of it that this
-- Lua runs in so much stack, and whether it can also go on until it ends in an error.
local c_stack = require "c_stack"
local kinds = require("drop_in.recursions").kinds
local stack_bytes = tonumber(arg[1])

for _, kind in ipairs(kinds) do
  local levels = 0
  for bit = 7, 0, -1 do
    local bytes, message = c_stack.measure(kind.run, levels + (1 << bit))
    if bytes <= stack_bytes and not message then levels = levels + (1 << bit) end
  end
  print(kind.name, levels, c_stack.measure(kind.run, math.huge) <= stack_bytes)
end
