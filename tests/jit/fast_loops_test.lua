-- A fast loop must do what its original does: at every length, where arrays overlap, and where an item
-- of another type is in the way. Each loop here is compared with itself, run without one.
local jit = require "support.jit"
local expect = require "support.expect"

-- Each is the body of a function of three arrays, an offset, a range, and a number.
local loops = {
  "for i = first, last do a[i] = a[i] + x * b[i] end",
  "for i = first, last do a[i] = b[i + k] - c[i] end",
  "for i = first, last do a[i + k] = b[i] + b[i + 1] end",
  "for i = last, first, -1 do a[i] = b[i + k] + x end",
  "for i = last, first, -1 do a[i + 1] = a[i] - x end",
  "for i = first, last do a[i] = a[i - 1] + x end",
  "for i = first, last do a[i], b[i] = b[i], a[i] end",
  "for i = first, last do a[i] = x b[i + k] = c[i] + c[i] end",
  "for i = first, last do a[i] = a[i] + b[k + 20] - c[i] end",
  "for i = last, first, -1 do a[i] = a[i] + b[k + 20] end",
  "for i = first, last do a[i] = b[last + first - i] end",
  "for i = first, last do a[i] = -b[i] / c[i] + math.sqrt(math.abs(a[i])) end",
  "for i = first, last do a[i] = (b[i] << 3 | c[i] >> 2) ~ a[i] & 0xff0 end",
  "for i = first, last do a[i] = b[i] % 7 + i end",
  "for i = first, last do a[i] = true end",
  "for i = first, last do a[i] = true b[i + k] = false end",
  "for i = first, last do a[i] = 0.5 x = x + b[i + k] end return x",
  "for i = first, last do a[i] = 'text' end",
  "for i = first, last do a[i] = nil x = x + (b[i + 1] or 1) end return x",
  "for i = first, last do x = x + a[i] * b[i] end return x",
  "local y = x for i = first, last do x = x + a[i] - b[i] y = y ~ c[i] end return x, y",
  "for i = first, last do x = a[i] - x end return x",
  "for i = first, last do x = x + a[i] b[i] = x end return x",
  "local j = first for i = first, last do j = j + 1 a[j] = b[i] + x end return j",
  "local j = last for i = first, last do j = j - 1 a[j + 1] = b[i] end return j",
  "for i = first, last do if a[i] == x then b[i + 1] = c[i] + x else b[i + 1] = math.max(c[i + 1], b[i]) end end",
  "for i = first, last do if a[i] > 90 then return i end end",
  "for i = first, last do a[i] = a[i] + x if b[i] > 96 then break end end",
  "for i = first, last do if k > 0 then x = x + a[i] end end return x",
  "for _, v in ipairs(a) do x = x + v end return x",
  "for i, v in ipairs(a) do b[i] = v + v end",
  "local i = first while i <= last do a[i] = b[i] + c[i] i = i + 1 end return i",
  "local i = last while i > first do a[i] = b[i - 1] i = i - 1 end return i",
  "local m = {a, b, c} for i = first, last do m[1][i] = m[2][i] + m[3][k + 20] * m[3][i] end",
  "for i = first, last do local p = {x = a[i], y = b[i]} c[i] = p.x + p.y end",
}

local function describe(...)
  local texts = {}
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    texts[i] = value ~= value and "nan" or math.type(value) == "float" and ("%a"):format(value) or tostring(value)
  end
  return table.concat(texts, " ")
end

local function compile(body, is_reference)
  local text = "local a, b, c, k, first, last, x = ... " .. body
  if not is_reference then return load("return function(...) " .. text .. " end", "=loop")() end
  -- The reference has its arrays behind metamethods, so it gets no fast loop.
  local reference = load(text, "=loop")
  return function(a, b, c, ...)
    local proxies = {}
    for _, array in ipairs {a, b, c} do
      proxies[array] = proxies[array] or setmetatable({}, {__index = array, __newindex = array})
    end
    return reference(proxies[a], proxies[b], proxies[c], ...)
  end
end

local SIZE = 48

local function outcome(action, seed, unit, sharing, stranger, ...)
  math.randomseed(seed)
  local arrays = {}
  for n = 1, 3 do
    arrays[n] = {}
    for i = 1, SIZE do arrays[n][i] = math.random(100) * unit end
  end
  if stranger ~= nil then arrays[math.random(3)][math.random(SIZE)] = stranger or nil end
  local results = table.pack(pcall(action, arrays[1], arrays[sharing[1]], arrays[sharing[2]], ...))
  local texts = {results[1] and describe(table.unpack(results, 2, results.n)) or "error"}
  for n = 1, 3 do texts[n + 1] = describe(table.unpack(arrays[n], 1, SIZE + 8)) end
  return table.concat(texts, "\n")
end

local sharings = {{2, 3}, {2, 3}, {1, 3}, {2, 1}, {2, 2}, {1, 1}}
local ROUNDS = jit.keeps_code and 24 or 4

for index, body in ipairs(loops) do
  for _, unit in ipairs {1, 1.0} do
    local action, reference = compile(body .. " -- " .. unit .. "\n"), compile(body, true)
    for seed = 1, 3 do outcome(action, seed, unit, sharings[1], nil, 1, 6, 40, 3 * unit) end
    for round = 1, ROUNDS do
      math.randomseed(index, round)
      -- The surprises come last, since they may change the code.
      local is_late = round > ROUNDS * 3 // 4
      local stranger = is_late and ({2, 2.5, false, "x"})[math.random(5)]
      local arguments = {math.random(1000), unit, sharings[math.random(#sharings)], stranger, math.random(-5, 5),
        math.random(6, 9), math.random(16, is_late and SIZE + 2 or SIZE - 5), 3 * unit}
      if not is_late then arguments[4] = nil end
      local actual = outcome(action, table.unpack(arguments, 1, 8))
      local expected = outcome(reference, table.unpack(arguments, 1, 8))
      if actual ~= expected then error(("%s\nround %d:\n%s\nnot\n%s"):format(body, round, actual, expected)) end
    end
  end
end

-- A long loop takes several stretches.
local function scale(items, factor)
  local sum = 0
  for i = 1, #items do items[i] = items[i] + factor sum = sum + items[i] end
  return sum
end
for _, length in ipairs {1025, 1026, 1029, 2049, 5000} do
  local items = {}
  for i = 1, length do items[i] = i end
  for round = 1, 3 do assert(scale(items, 2) == length * (length + 1) // 2 + 2 * round * length) end
end

-- The same again with no more than every processor has.
if jit.keeps_code and not jit.forces_exits and not os.getenv "APOLUNE_OPTIONS":find "baseline" then
  local prefix = "APOLUNE_OPTIONS='--jit=eager --processor=baseline'"
  expect.results(expect.output(("dofile %q"):format(arg[0]), nil, prefix))("")
end
