-- A pattern and a subject. A search, with all its shortcuts, finds what anchored attempts at each
-- place find, and `find`, `match`, `gmatch` and `gsub` agree.
local STEP_LIMIT = 3000

-- Backtracking may try every way to share the subject among the repetitions, so that is cut short.
local function affordable(pattern, subject)
  local _, repetitions = pattern:gsub("[*+?-]", "")
  local length, ways = 0, 1
  while length < math.min(#subject, 60) and ways < STEP_LIMIT do
    length = length + 1
    ways = ways * (length + repetitions + 1) / length
  end
  return subject:sub(1, length)
end

local function describe(...)
  local texts = table.pack(...)
  for i = 1, texts.n do texts[i] = ("%q"):format(texts[i]) end
  return table.concat(texts, " ")
end

local function find_slowly(subject, pattern)
  for start = 1, #subject + 1 do
    if subject:find("^" .. pattern, start) then return subject:find("^" .. pattern, start) end
  end
  return nil
end

local function count_matches(subject, pattern)
  local count = 0
  for _ in subject:gmatch(pattern) do count = count + 1 end
  return count
end

-- A malformed pattern is an error only for a match that gets as far as the fault.
local function agree(expected, ok, ...)
  if ok and describe(...) ~= expected then error(("%s, not %s"):format(describe(...), expected), 2) end
end

return function(pattern, text)
  local subject = affordable(pattern, text)
  pcall(string.gsub, subject, pattern, text:sub(-8))
  local found = table.pack(pcall(string.find, subject, pattern))
  if not found[1] then return false end
  local captures = found.n > 3 and describe(table.unpack(found, 4, found.n))
  agree(captures or describe(found[2] and subject:sub(found[2], found[3])), pcall(string.match, subject, pattern))
  if pattern:sub(1, 1) == "^" then return true end
  agree(describe(table.unpack(found, 2, found.n)), pcall(find_slowly, subject, pattern))
  local ok, count = pcall(count_matches, subject, pattern)
  if ok then agree(describe(subject, count), pcall(string.gsub, subject, pattern, "%0")) end
  return true
end
