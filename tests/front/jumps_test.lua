-- Conditions and gotos.
local expect = require "support.expect"

-- Random conditions, as values and as tests, against a walk of their trees.
math.randomseed(7)
local leaves = {
  { "nil" }, { "false", false }, { "true", true }, { "1", 1 }, { "none" }, { "no", false },
  { "two", 2 }, { "(two == 2)", true }, { "(two < 1)", false }, { "same(no)", false },
}

local function condition(depth)
  if depth == 0 then return table.unpack(leaves[math.random(#leaves)], 1, 2) end
  local left, first = condition(math.random(0, depth - 1))
  local choice = math.random(5)
  if choice == 1 then return "not " .. left, not first end
  local right, second = condition(depth - 1)
  if choice <= 3 then return ("(%s and %s)"):format(left, right), first and second end
  return ("(%s or %s)"):format(left, right), first or second
end

for _ = 1, 300 do
  local text, value = condition(4)
  local chunk = ([[
    local none, no, two, same = nil, false, 2, function(v) return v end
    local assigned, tested, looped = 0, false, false
    assigned = @
    if @ then tested = true end
    while @ do looped = true break end
    two = @
    return assigned, two, tested, looped]]):gsub("@", text)
  expect.results(assert(load(chunk))())(value, value, not not value, not not value)
end

do -- a jump back, and a jump out, each close the variables that they leave
  local getters, i = {}, 0
  ::again::
  do
    local copy = i
    getters[#getters + 1] = function() return copy end
    i = i + 1
    if i < 2 then goto again end
    if i == 2 then goto out end
  end
  ::out::
  local reuses_the_register = "other"
  expect.results(getters[1](), getters[2](), reuses_the_register)(0, 1, "other")
end

do -- a label at the end of a block is outside the scope of its locals
  local seen = {}
  for i = 1, 4 do
    if i % 2 == 0 then goto continue end
    local odd = i
    seen[#seen + 1] = odd
    ::continue::
  end
  expect.results(table.unpack(seen))(1, 3)
end
