-- Writes one program by filling in templates at random. In a template:
--
--   $kind       is another template, of that kind
--   @kind       is a variable of that kind, and !kind one that may be assigned
--   ?name       is a new name; like the two above, it is the same throughout the template
--
-- and a line that starts with ">" is a directive, followed by the variables that it brings into
-- scope (`name:kind`, or `!name:kind` if they may be assigned) and how often it repeats:
--
--   >declare    no code
--   >block      statements; >loop or >unbroken if they may or may not `break`; >closure if they are in a new function
--   >function   a function's statements and its `return`, by a name in SIGNATURES
--   >observe    reports the program's scalar state
--
-- Programs end because code has a level and reaches only lower ones, or earlier functions: 0 for
-- metamethods, 1 for methods and function values, 2 for the rest.
local Scope = require "fuzz.scope"
local grammar = require "fuzz.grammar"

local random = math.random
local Writer = {}
Writer.__index = Writer

local CALLABLE = { "func", "compute", "counter", "triple", "spread", "recursive" }
local HIDDEN_AT_LEVEL = {
  [0] = { "num", "any", "list", "sparse", "record", "object", "holder", "class", "subclass",
    "metatable", "heir", "getter", table.unpack(CALLABLE) },
  [1] = CALLABLE,
}

-- `statements` is the most at the top of the body, and `budget` roughly the most that a call runs.
local SIGNATURES = {
  metamethod = { level = 0, statements = 1, budget = 0, results = "int" },
  predicate = { level = 0, statements = 1, budget = 0, results = "bool" },
  func = { level = 1, statements = 2, budget = 6, results = "single" },
  method = { level = 1, statements = 2, budget = 6, results = "single" },
  compute = { statements = 3, budget = 20, results = "tail" },
  counter = { statements = 2, budget = 12, results = "int" },
  triple = { statements = 2, budget = 12, results = "three" },
  spread = { statements = 2, budget = 16, results = "arguments", has_varargs = true },
  kernel = { statements = 10, least = 4, budget = 150, results = "locals" },
  brief = { statements = 3, least = 2, budget = 8, results = "locals" },
  body = { statements = 10, least = 4, budget = 150 },
}
local ATTEMPTS = 12
-- Each program leaves out some forms and favours others, which makes for more varied programs than
-- drawing from all alike (Groce and others, "Swarm Testing", 2012).
local LIKINGS = { 0, 0.25, 0.25, 1 }

-- `settings` has `rounds`, `surprises` (the rounds that bring one), `is_intrusive`, `is_large`,
-- `shows_unspecified`, `uses_ffi` and `is_lua55`.
function Writer.new(settings)
  return setmetatable({
    settings = settings, lines = {}, scope = Scope.new(), likings = {}, name_count = 0,
    indent = "", depth = 0, nesting = 0, repeats = 1, expression_depth = random(2, 3) - (settings.is_large and 0 or 1),
    most_nesting = settings.is_large and 3 or 2,
    frame = { level = 2, spent = 0, budget = math.huge },
  }, Writer)
end

function Writer:permits(form)
  local frame = self.frame
  if form.level > frame.level or form.intrusive and not self.settings.is_intrusive then return false end
  if form.uses_varargs and not frame.has_varargs then return false end
  if form.inside == "loop" and not frame.in_loop then return false end
  if form.inside == "function" and not frame.results then return false end
  if form.nests and (self.nesting >= self.most_nesting or frame.spent > frame.budget) then return false end
  for _, key in ipairs(form.needs) do
    if not self.scope:has(key) or key == "@compute" and frame.spent > frame.budget then return false end
  end
  return true
end

function Writer:choose(kind)
  local forms = grammar[kind]
  local branches, leaves = forms.branches, forms.leaves
  local ends_here = #branches == 0 or self.depth > self.expression_depth or random(6) <= self.depth
  for attempt = 1, 2 * ATTEMPTS do
    local form
    if ends_here or attempt > ATTEMPTS then
      form = leaves[random(#leaves)]
    else
      local index = random(#branches + #leaves)
      form = branches[index] or leaves[index - #branches]
    end
    local liking = self.likings[form] or LIKINGS[random(#LIKINGS)]
    self.likings[form] = liking
    if (attempt > ATTEMPTS or random() < liking) and self:permits(form) then return form end
  end
  return leaves[1]
end

-- What `$name` stands for where no list of templates could say.
local special = {}

function special:rounds() return self.settings.rounds end
function special:round() return self.settings.surprises[random(#self.settings.surprises)] end
function special:results() return self:expression(self.frame.results) end

function special:locals()
  local names = {}
  for _, key in ipairs({ "@int", "@num", "@str", "@any", "@bool" }) do
    local stack = self.scope:all(key)
    for i = math.max(1, #stack - 2), #stack do names[#names + 1] = stack[i].name end
  end
  return table.concat(names, ", ")
end

function Writer:expression(kind)
  if special[kind] then return special[kind](self) end
  self.depth = self.depth + 1
  local text = self:fill(self:choose(kind)[1], {})
  self.depth = self.depth - 1
  return text
end

function Writer:bind(placeholder)
  if placeholder.sigil == "?" then
    self.name_count = self.name_count + 1
    return placeholder.name .. self.name_count
  end
  local variable = self.scope:choose(placeholder.key)
  self.frame.spent = self.frame.spent + variable.cost * self.repeats
  return variable.name
end

function Writer:fill(line, bound)
  local text = line[1]
  for i = 2, #line, 2 do
    local placeholder = line[i]
    if placeholder.sigil == "$" then
      text = text .. self:expression(placeholder.name) .. line[i + 1]
    else
      bound[placeholder.key] = bound[placeholder.key] or self:bind(placeholder)
      text = text .. bound[placeholder.key] .. line[i + 1]
    end
  end
  return text
end

function Writer:emit(text) self.lines[#self.lines + 1] = self.indent .. text end

function Writer:statements(count)
  for _ = 1, count do
    self.frame.spent = self.frame.spent + self.repeats
    local draw = random(14)
    local kind = draw <= 2 and "disturbance" or draw == 3 and "scenario" or draw == 4 and "calling" or "statement"
    -- A loop over arrays is long, and prints much.
    if draw == 5 and self.repeats == 1 and self.frame.level == 2 then kind = "arrayloop" end
    if draw > 4 and self.settings.uses_ffi then kind = "cstatement" end
    if self.settings.is_lua55 and random(self.scope:has "@extras" and 2 or 6) == 1 then kind = "newer" end
    self:write(draw > 8 and self.settings.shows_unspecified and "hole" or kind)
  end
end

local directives = {}

function directives:declare(line, bound)
  for _, variable in ipairs(line.variables) do
    local name = bound["?" .. variable.name] or variable.name
    self.scope:declare({ name = name, kind = variable.kind, cost = bound.cost or 0 }, variable.is_assignable)
  end
end

-- Writes a nested body. `frame` describes the function that it is in.
function Writer:body(line, bound, frame, write)
  local outer, repeats = self.frame, self.repeats
  self.frame, self.repeats, self.nesting = frame, repeats * (line.repeats or 1), self.nesting + 1
  self.scope:nest(frame.level < outer.level and HIDDEN_AT_LEVEL[frame.level], function()
    directives.declare(self, line, setmetatable({ cost = 0 }, { __index = bound }))
    write()
  end)
  self.frame, self.repeats, self.nesting = outer, repeats, self.nesting - 1
end

function directives:block(line, bound)
  self:body(line, bound, self.frame, function() self:statements(random(self.most_nesting)) end)
end

for name, may_break in pairs { loop = true, unbroken = false } do
  directives[name] = function(self, line, bound)
    local frame, was_in_loop = self.frame, self.frame.in_loop
    frame.in_loop = may_break
    directives.block(self, line, bound)
    frame.in_loop = was_in_loop
  end
end

function directives:closure(line, bound)
  local outer = self.frame
  local frame = { level = outer.level, spent = 0, budget = math.min(outer.budget - outer.spent, 30) }
  self:body(line, bound, frame, function() self:statements(random(2)) end)
  outer.spent, bound.cost = outer.spent + frame.spent, self.nesting == 0 and frame.spent or 0
end

directives["function"] = function(self, line, bound)
  local signature = SIGNATURES[line.signature]
  local frame = setmetatable({ level = signature.level or self.frame.level, spent = 0 }, { __index = signature })
  self:body(line, bound, frame, function()
    self.repeats = 1
    self:statements(random(signature.least or 0, signature.statements))
    self:emit(signature.results and "return " .. special.results(self) or "note(" .. special.locals(self) .. ")")
  end)
  bound.cost = frame.spent
end

-- State that has become NaN would stay so, and show nothing more.
function directives:observe()
  self:emit("note(" .. special.locals(self) .. ")")
  for _, variable in ipairs(self.scope:all("!num")) do
    self:emit(("if tick %% 4 == 0 and not is_tame(%s) then %s = tick end"):format(variable.name, variable.name))
  end
end

-- Writes a template of whole lines.
function Writer:write(kind)
  local form, indent, bound = self:choose(kind), self.indent, {}
  local had_varargs = self.frame.has_varargs
  if form.has_closure then self.frame.has_varargs = false end
  for _, line in ipairs(form) do
    self.indent = indent .. line.indent
    if line.directive then
      directives[line.directive](self, line, bound)
    else
      self:emit(self:fill(line, bound))
    end
  end
  self.indent, self.frame.has_varargs = indent, had_varargs
end

return Writer
