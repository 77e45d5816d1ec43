-- Gathers the templates by kind and parses them, once, into the form that writer.lua walks.
local kinds = require "fuzz.expressions"
for name, forms in pairs(require "fuzz.declarations") do kinds[name] = forms end
for name, forms in pairs(require "fuzz.foreign") do kinds[name] = forms end
kinds.statement = require "fuzz.statements"
kinds.scenario = require "fuzz.scenarios"
kinds.calling = require "fuzz.calls"
kinds.arrayloop = require "fuzz.array_loops"
kinds.newer = require "fuzz.lua55"
kinds.hole = require "fuzz.holes"
kinds.disturbance = require "fuzz.disturbances"

-- A line is a directive, or text alternating with the placeholders in it.
local function parse_line(line, needs)
  local indent, text = line:match("^( *)(.*)")
  local parsed = { indent = indent }
  if text:find("^>%a") then
    parsed.directive, parsed.variables = text:match("%a+"), {}
    parsed.repeats, parsed.signature = tonumber(text:match(" (%d+)")), text:match("^>function (%a+)")
    for mark, name, kind in text:gmatch("(!?)(%a+):(%a+)") do
      table.insert(parsed.variables, { name = name, kind = kind, is_assignable = mark == "!" })
    end
    return parsed
  end
  local position = 1
  for start, placeholder, after in text:gmatch("()([$@!?]%a+)()") do
    table.insert(parsed, text:sub(position, start - 1))
    table.insert(parsed, { sigil = placeholder:sub(1, 1), name = placeholder:sub(2), key = placeholder })
    position = after
    if placeholder:find("^[@!]") then table.insert(needs, placeholder) end
    if placeholder == "$object" then table.insert(needs, "@class") end
  end
  table.insert(parsed, text:sub(position))
  return parsed
end

local function parse(entry)
  local template = entry[2]
  local form = { needs = {}, level = entry.level or 0, inside = entry.inside, intrusive = entry.intrusive }
  for line in (template .. "\n"):gmatch("(.-)\n") do table.insert(form, parse_line(line, form.needs)) end
  form.nests = template:find("\n +>") ~= nil
  form.has_closure = template:find(">closure", 1, true) ~= nil
  form.uses_varargs = template:find("...", 1, true) and not template:find(">function spread", 1, true)
    and not entry.has_own_varargs
  return form
end

-- Each form appears as often as its weight.
local function weighted(entries)
  local forms = {}
  for _, entry in ipairs(entries) do
    local form = parse(entry)
    for _ = 1, entry[1] do table.insert(forms, form) end
  end
  return forms
end

local grammar = {}
for name, entries in pairs(kinds) do
  grammar[name] = { leaves = weighted(entries.leaves), branches = weighted(entries) }
end
return grammar
