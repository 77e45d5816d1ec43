-- The interpreter remembers the callers of its innermost frames (vm/return_stack.h), and asserts in
-- a debug build that it remembers rightly. Random mixtures of the ways to call, deeper than it
-- remembers, must each come back to the instruction that they left.
local expect = require "support.expect"

local ways, plan = {}, {}
local function descend(level)
  if not plan[level] then return "" end
  return ways[plan[level]](level + 1)
end

local object = setmetatable({}, {
  __index = function(_, level) return descend(level) end,
  __call = function(_, level) return (descend(level)) end,
  __add = function(_, level) return descend(level) end,
  __concat = function(_, level) return descend(level) end,
})

local function fail(level) error(descend(level), 0) end

function ways.a(level) return "a" .. descend(level) end
function ways.b(level) return "b" .. object[level] end
function ways.c(level) return "c" .. object(level) end
function ways.d(level) return "d" .. (object + level) end
function ways.e(level) return "e" .. (object .. level) end
function ways.f(...) return "f" .. descend(...) end
function ways.g(level) return "g" .. select(2, pcall(descend, level)) end
function ways.h(level) return "h" .. select(2, pcall(fail, level)) end
function ways.i(level) return "i" .. coroutine.wrap(descend)(level) end
function ways.j(level) for rest in descend, level do return "j" .. rest end end -- luacheck: ignore 512
function ways.k(level) return "k" .. ("-"):gsub("%-", function() return descend(level) end) end
function ways.l(level)
  local _ <close> = setmetatable({}, {__close = function() end})
  return "l" .. descend(level)
end

-- The first kinds keep the interpreter's memory, and the others make it forget.
local LETTERS = "abcdfjeghikl"
math.randomseed(16)
for round = 1, 40 do
  plan = {}
  for level = 1, math.random(50) do
    local at = math.random(round % 2 == 0 and 6 or #LETTERS)
    plan[level] = LETTERS:sub(at, at)
  end
  expect.results(descend(1))(table.concat(plan))
end
