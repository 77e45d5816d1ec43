-- shrink(programs, still_fails, deadline) returns a smaller list of programs for which `still_fails`
-- holds. It relies on the generator's layout: a statement to a line, with nested ones indented.
local function indentation(line) return #line:match("^ *") end

local function continues_statement(line)
  local word = line:match("^ *(%a*)")
  return word == "else" or word == "elseif" or word == "end" or word == "until"
end

-- The last line of the statement that starts at `first`.
local function statement_end(lines, first)
  local last, indent = first, indentation(lines[first])
  for i = first + 1, #lines do
    local own = indentation(lines[i])
    if own < indent or own == indent and not continues_statement(lines[i]) then break end
    last = i
  end
  return last
end

local function splice(lines, first, last, replacement)
  local result = table.move(lines, 1, first - 1, 1, {})
  table.move(replacement, 1, #replacement, first, result)
  return table.move(lines, last + 1, #lines, first + #replacement, result)
end

-- Tries the statement's removal, then its inner statements in its place.
local function simplify_statement(lines, first, accept)
  local last, inner = statement_end(lines, first), {}
  if accept(splice(lines, first, last, {})) then return true end
  for i = first + 1, last do
    if indentation(lines[i]) > indentation(lines[first]) then table.insert(inner, lines[i]:sub(3)) end
  end
  return #inner > 0 and accept(splice(lines, first, last, inner))
end

-- Tries to replace each pair of brackets by a constant or by a pair inside it.
local function simplify_expression(lines, index, accept)
  local line = lines[index]
  for start in line:gmatch("()%(") do
    local group = line:match("^%b()", start)
    if group then
      local replacements = { "(1)" }
      for inner in group:sub(2, -2):gmatch("%b()") do table.insert(replacements, inner) end
      for name in group:gmatch("%a+%d+") do table.insert(replacements, "(" .. name .. ")") end
      for _, replacement in ipairs(replacements) do
        local shorter = line:sub(1, start - 1) .. replacement .. line:sub(start + #group)
        if #shorter < #line and accept(splice(lines, index, index, { shorter })) then return true end
      end
    end
  end
end

local function shrink_text(text, still_fails, deadline)
  local lines = {}
  for line in text:gmatch("(.-)\n") do table.insert(lines, line) end

  local function accept(candidate)
    local shorter = table.concat(candidate, "\n") .. "\n"
    if os.time() > deadline or not load(shorter) or not still_fails(shorter) then return false end
    lines, text = candidate, shorter
    return true
  end

  -- From the end, so that uses go before what they use. The first line names the seed.
  repeat
    local before = text
    for index = #lines, 2, -1 do
      if lines[index] and not continues_statement(lines[index]) then simplify_statement(lines, index, accept) end
    end
    for index = text == before and #lines or 0, 2, -1 do
      repeat until not simplify_expression(lines, index, accept)
    end
  until text == before
  return text
end

-- Drops runs of the programs before the last, in ever shorter runs.
local function drop_programs(programs, still_fails, deadline)
  local length = #programs - 1
  while length > 0 do
    for last = #programs - 1, 1, -length do
      local fewer = splice(programs, math.max(last - length + 1, 1), last, {})
      if os.time() <= deadline and still_fails(fewer) then programs = fewer end
    end
    length = length // 2
  end
  return programs
end

return function(programs, still_fails, deadline)
  programs = drop_programs(programs, still_fails, deadline)
  for index = #programs, 1, -1 do
    local function fails_with(text) return still_fails(splice(programs, index, index, { text })) end
    programs = splice(programs, index, index, { shrink_text(programs[index], fails_with, deadline) })
  end
  return programs
end
