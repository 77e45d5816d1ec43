-- The variables that generated code may use at the point being written, by kind.
local Scope = {}
Scope.__index = Scope

local WIDER_KIND = { index = "int", global = "int", record = "holder", object = "holder", subclass = "class" }

function Scope.new() return setmetatable({ stacks = {}, floors = {}, history = {} }, Scope) end

function Scope:push(key, variable)
  local stack = self.stacks[key] or {}
  self.stacks[key], stack[#stack + 1] = stack, variable
  self.history[#self.history + 1] = stack
end

-- A variable is found under "@kind", and under "!kind" if it may be assigned.
function Scope:declare(variable, is_assignable)
  local kind, wider = variable.kind, WIDER_KIND[variable.kind]
  self:push("@" .. kind, variable)
  if wider then self:push("@" .. wider, variable) end
  if is_assignable then self:push(kind == "global" and "!int" or "!" .. kind, variable) end
end

function Scope:has(key)
  local stack = self.stacks[key]
  return stack and #stack > (self.floors[key] or 0)
end

function Scope:all(key) return self.stacks[key] or {} end

-- Prefers recent variables, so that what is computed is also used.
function Scope:choose(key)
  local stack, first = self.stacks[key], (self.floors[key] or 0) + 1
  return stack[math.max(math.random(first, #stack), math.random(first, #stack))]
end

-- Runs `write` in a nested scope, where outer variables of the kinds in `hidden` cannot be seen.
function Scope:nest(hidden, write)
  local history, floors = self.history, self.floors
  local length = #history
  if hidden then
    self.floors = setmetatable({}, { __index = floors })
    for _, kind in ipairs(hidden) do
      self.floors["@" .. kind], self.floors["!" .. kind] = #self:all("@" .. kind), #self:all("!" .. kind)
    end
  end
  write()
  while #history > length do table.remove(table.remove(history)) end
  self.floors = floors
end

return Scope
