-- The top level of a program, as templates (see writer.lua): its state, classes and functions, and
-- the loop that makes them hot. A function calls only those before it.
local declarations = {}

declarations.basics = { leaves = { { 1, "local ?a, ?b = $small, $number\n>declare !a:int !b:num" } } }

declarations.state = {
  leaves = { { 1, "local ?v = $small\n>declare !v:int" }, { 1, "local ?v = $number\n>declare !v:num" } },
  { 1, "?global = $small\n>declare !global:global" },
  { 1, "?global = $number\n>declare !global:num" },
  { 2, "local ?v = $text\n>declare !v:str" },
  { 2, "local ?v = $list\n>declare !v:list" },
  { 2, "local ?v = $sparse\n>declare !v:sparse" },
  { 2, "local ?v = $map\n>declare !v:map" },
  { 2, "local ?v = $record\n>declare !v:record" },
  { 2, "local ?v = well_known({ x = $number, y = $number, n = $small, s = $text })\n>declare v:parent" },
}

declarations.classes = {
  leaves = { { 1, [[
local Root = { x = $number, y = $number, n = $small, s = $text }
Root.__index = Root
function Root:first(a) return self.x $operator a end
function Root:second(a) self.n = self.n + 1 return a end
local Middle = setmetatable({ y = $number }, Root)
Middle.__index = Middle
local Leaf = setmetatable({}, Middle)
Leaf.__index = Leaf
>declare Root:class Middle:subclass Leaf:subclass
local ?a, ?b = $object, setmetatable({ x = $number, n = $small }, Leaf)
>declare !a:object !b:object
function @class:$method(?x)
  >function method self:object !x:num
end]] } },
}

declarations.helper = {
  leaves = { { 1, "local function ?f(?a, ?b)\n  >function func !a:num !b:num\nend\n>declare !f:func" } },
  { 2, "function ?global(?a, ?b)\n  >function func !a:num !b:num\nend\n>declare !global:func" },
  { 4, "local function ?f(?a, ?b)\n  >function compute !a:int !b:num\nend\n>declare f:compute" },
  { 3, "local function ?f(?a, ?b)\n  >function counter !a:int !b:int\nend\n>declare f:counter" },
  { 2, "local function ?f(?a, ?b)\n  >function triple !a:num !b:holder\nend\n>declare f:triple" },
  { 3, "local function ?f(...)\n  >function spread\nend\n>declare f:spread" },
  { 1, "local function ?f(?a, ...)\n  >function spread !a:any\nend\n>declare f:spread" },
  { 1, [[
local function ?f(?n, ?x) if ?n <= 0 then return ?x end
  >closure 4 n:index !x:num
  return ?f(?n - 1, ?x $operator $num)
end
>declare f:recursive]] },
  { 1, [[
local function ?f(?n, ?x) if ?n <= 1 then return ?x end
  >closure 8 n:index !x:num
  return ?f(?n - 1, $num) $operator ?f(?n - 2, ?x)
end
>declare f:recursive]] },
  -- A function that is a coroutine, suspended inside a pcall between calls.
  { 1, [[
local function ?body(?a, ?b)
  >function func !a:num !b:num
end
local ?f = coroutine.wrap(function(a) while true do
  pcall(function() for i = 1, 9 do a = coroutine.yield((?body(a, i))) end end) a = coroutine.yield(0)
end end)
>declare f:func]] },
}

local KERNEL = "local function kernel(?a, ?b)\n  >function kernel a:index !b:num\nend\n"

declarations.main = {
  leaves = { { 1, KERNEL .. [[
for round = 1, $rounds do tick = round
  note(pcall(kernel, round % 5, $number * round))
  >observe
end]] } },
  -- Here `pause` yields, from wherever it is.
  { 1, KERNEL .. [[
local resume = coroutine.wrap(function() for round = 1, $rounds do tick = round
  note(pcall(kernel, round % 5, $number + round))
  >observe
  coroutine.yield(round)
end tick = nil end)
while tick do note(resume()) end]] },
  -- One long loop, so its function is compiled from the middle.
  { 1, [[
while tick < $rounds do note(pcall(function()
  local ?a, ?b = $small, $number
  while tick < $rounds do tick = tick + 1
    >function body !a:int !b:num
    note(?a, ?b)
    >observe
  end
end)) end]] },
}

-- A small program leaves its loop to a utility, which is compiled once for many programs.
declarations.driven = {
  leaves = { { 1, [[
local function kernel(?round, ?a, ?b) tick = ?round
  >function brief a:index !b:num
end
drive(kernel, $rounds, $number)]] } },
}

return declarations
