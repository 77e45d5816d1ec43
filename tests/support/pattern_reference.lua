-- Lua patterns in the plainest way, to check the real matcher against: a random pattern is made
-- together with its list of items, and the items are matched by trying every possibility in order.
local reference = {}

local ALPHABET = { "a", "a", "b", "c", "1", " ", "(", ")", "\0", "." }

-- Each class with the bytes of the alphabet that it takes.
local CLASSES = {
  { "a", "a" }, { "b", "b" }, { "1", "1" }, { " ", " " }, { "\0", "\0" }, { "%.", "." },
  { "%(", "(" }, { ".", "abc1 ()\0." }, { "%a", "abc" }, { "%d", "1" }, { "%s", " " },
  { "%W", " ()\0." }, { "%S", "abc1()\0." }, { "[ab]", "ab" }, { "[^a]", "bc1 ()\0." },
  { "[b-c%d]", "bc1" }, { "[^%a\0]", "1 ()." },
}
local QUANTIFIERS = { "", "", "*", "+", "-", "?" }

local function pick(list) return list[math.random(#list)] end

local function set_of(bytes)
  local set = {}
  for i = 1, #bytes do set[bytes:sub(i, i)] = true end
  return set
end

function reference.random_subject()
  local bytes = {}
  for i = 1, math.random(0, 12) do bytes[i] = pick(ALPHABET) end
  return table.concat(bytes)
end

local function random_item(open, closed, capture_count)
  local roll = math.random(20)
  if roll <= 2 then
    open[#open + 1] = capture_count + 1
    return { text = "(", kind = "open", capture = capture_count + 1 }
  elseif roll == 3 then
    return { text = "()", kind = "position", capture = capture_count + 1 }
  elseif roll == 4 and #closed > 0 then
    local capture = pick(closed)
    return { text = "%" .. capture, kind = "again", of = capture }
  elseif roll == 5 then
    return { text = "%b()", kind = "balanced" }
  elseif roll == 6 then
    local class = CLASSES[math.random(#CLASSES - 3, #CLASSES)]
    return { text = "%f" .. class[1], kind = "frontier", set = set_of(class[2]) }
  end
  local class, quantifier = pick(CLASSES), pick(QUANTIFIERS)
  return { text = class[1] .. quantifier, kind = quantifier, set = set_of(class[2]) }
end

-- Returns the source, and the items.
function reference.random_pattern()
  local items, open, closed, capture_count = { anchored = math.random(4) == 1 }, {}, {}, 0
  local function close()
    closed[#closed + 1] = table.remove(open)
    items[#items + 1] = { text = ")", kind = "close", of = closed[#closed] }
  end
  for _ = 1, math.random(0, 5) do
    local item = random_item(open, closed, capture_count)
    items[#items + 1] = item
    capture_count = item.capture or capture_count
    if #open > 0 and item.kind ~= "open" and math.random(2) == 1 then close() end
  end
  if #items > 0 and items[#items].kind == "open" then
    items[#items + 1] = { text = "a?", kind = "?", set = set_of("a") }
  end
  while #open > 0 do close() end
  if math.random(4) == 1 then items[#items + 1] = { text = "$", kind = "end" } end
  local source = items.anchored and "^" or ""
  for _, item in ipairs(items) do source = source .. item.text end
  return source, items
end

local function balanced_end(subject, at)
  local depth = 0
  for i = at, #subject do
    local byte = subject:sub(i, i)
    depth = depth + (byte == "(" and 1 or byte == ")" and -1 or 0)
    if depth <= 0 then return i > at and i + 1 or nil end
  end
end

-- The places where `item` can end when it starts at `at`, the preferred one first.
local function ends_of(item, subject, at, captures, starts)
  local kind = item.kind
  if kind == "open" then
    starts[item.capture] = at
  elseif kind == "position" then
    captures[item.capture] = at
  elseif kind == "close" then
    captures[item.of] = subject:sub(starts[item.of], at - 1)
  elseif kind == "again" then
    local text = captures[item.of]
    return { subject:sub(at, at + #text - 1) == text and at + #text or nil }
  elseif kind == "balanced" then
    return { balanced_end(subject, at) }
  elseif kind == "end" then
    return { at > #subject and at or nil }
  elseif kind == "frontier" then
    local padded = "\0" .. subject .. "\0"
    local crosses = not item.set[padded:sub(at, at)] and item.set[padded:sub(at + 1, at + 1)]
    return { crosses and at or nil }
  else
    local run, ends = 0, {}
    while item.set[subject:sub(at + run, at + run)] do run = run + 1 end
    local fewest = (kind == "" or kind == "+") and 1 or 0
    local most = (kind == "" or kind == "?") and math.min(run, 1) or run
    for count = fewest, most do table.insert(ends, kind == "-" and #ends + 1 or 1, at + count) end
    return ends
  end
  return { at }
end

-- What string.find returns.
function reference.find(subject, items, init)
  local captures, starts = {}, {}
  local function match(index, at)
    if index > #items then return at end
    for _, next_at in ipairs(ends_of(items[index], subject, at, captures, starts)) do
      local stop = match(index + 1, next_at)
      if stop then return stop end
    end
  end
  for start = init, items.anchored and math.min(init, #subject + 1) or #subject + 1 do
    local stop = match(1, start)
    if stop then return start, stop - 1, table.unpack(captures) end
  end
  return nil
end

return reference
