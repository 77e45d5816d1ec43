-- small_stack.lua STACK_BYTES: goes as deep as the lines of deepest_levels.lua on its input say, on
-- threads with such a stack. At the bottom it does what costs PUC Lua no stack and Apolune some.
local apolune = require "apolune"
local c_stack = require "c_stack"
local recursions = require "drop_in.recursions"
local stack_bytes = tonumber(arg[1])

local function counter(name) return apolune.stats()[name] end

-- A function that has never run, with that many loops in one another. The number keeps the cache from
-- answering.
local function_count = 0
local function new_function(loop_count)
  function_count = function_count + 1
  return assert(load("return function(n) local sum = " .. function_count .. " "
    .. ("while n > 0 do "):rep(loop_count) .. "n, sum = n - 1, sum + n " .. ("end "):rep(loop_count)
    .. "return sum end"))()
end

-- With 28 loops it is just shallow enough to get its bytecode only at its first call. With 190 it
-- takes the compiler deepest.
local SHALLOW, LAZY, DEEPEST = 1, 28, 190

-- Near the top of the stack, a function is compiled.
local compiled_before, f = counter "jit.compiled", new_function(LAZY)
c_stack.on_thread(stack_bytes, f, 1e5)
assert(counter "jit.compiled" > compiled_before and counter "jit.postponed" == 0)

for _, kind in ipairs(recursions.kinds) do
  local name, levels, may_overflow = io.read("l"):match "(.*)\t(.*)\t(.*)"
  assert(name == kind.name)
  local work = { new_function(SHALLOW), new_function(LAZY), new_function(DEEPEST) }
  function recursions.at_bottom()
    for _, each in ipairs(work) do assert(each(2e4) > 2e8) end
  end
  -- This is the exception that docs/c-stack.md names.
  if name == "hook" then levels, may_overflow = 75, "false" end
  -- A kind may end in "C stack overflow" a few levels sooner than on PUC Lua. It must not crash.
  local succeeded, message = pcall(c_stack.on_thread, stack_bytes, kind.run, tonumber(levels))
  assert(succeeded or tonumber(levels) > 90 and message:find "overflow", message)
  if may_overflow == "true" then assert(not pcall(c_stack.on_thread, stack_bytes, kind.run, math.huge)) end
end
assert(counter "jit.postponed" > 0, "the compiler was never short of stack")
