-- Loops, jumps and assignments.
local expect = require "support.expect"
local results = expect.results
local largest, smallest = math.maxinteger, math.mininteger

local function steps(first, limit, step)
  local seen = {}
  for i = first, limit, step do
    seen[#seen + 1] = i
    if #seen == 4 then break end
  end
  return table.unpack(seen)
end

results(steps(1, 3, 1))(1, 2, 3)
results(steps(3, 1, -2))(3, 1)
results(steps(1, 0, 1))()
results(steps(1, 2.9, 1))(1, 2)
results(steps(-1, -2.9, -1))(-1, -2)
results(steps(1.0, 2, 1))(1.0, 2.0)
results(steps(1, 2, 0.5))(1.0, 1.5, 2.0)
results(steps(1, 0, -0.5))(1.0, 0.5, 0.0)
results(steps(largest - 1, largest, 1))(largest - 1, largest)
results(steps(smallest + 1, smallest, -1))(smallest + 1, smallest)
results(steps(smallest, largest, largest))(smallest, -1, largest - 1)
results(steps(largest, smallest, smallest))(largest, -1)
results(steps(largest, math.huge, 1))(largest)
results(steps(1, -math.huge, 1))()
results(steps(1, math.huge, -1))()
results(steps(1, 0 / 0, 1))()

do -- The control variable is a copy in 5.4, and a constant in 5.5.
  local chunk, message = load("local count = 0 for i = 1, 3 do i = i * 10 count = count + i end return count", "=loop")
  results(chunk and chunk() or message)(expect.by_version(60, "loop:1: attempt to assign to const variable 'i'"))
end

do -- `until` sees the body's locals, and a closure keeps each round's own.
  local kept, n = {}, 0
  repeat
    local square = n * n
    kept[#kept + 1] = function() return square end
    n = n + 1
  until square >= 4
  results(#kept, kept[1](), kept[3]())(3, 0, 4)
end

do
  local trail = {}
  for i = 1, 3 do
    for j = 1, 3 do
      if j == 2 then goto continue end
      if i == 3 then goto done end
      trail[#trail + 1] = i .. j
      ::continue::
    end
  end
  ::done::
  assert(table.concat(trail, " ") == "11 13 21 23")
end

local function collect(...)
  local seen = {}
  for key, value, extra in ... do
    assert(extra == nil)
    seen[#seen + 1] = key .. "=" .. tostring(value)
  end
  return table.concat(seen, " ")
end

assert(collect(pairs({10, 20, x = 1})) == "1=10 2=20 x=1")
assert(collect(next, {10, 20, 30}, 1) == "2=20 3=30")
assert(collect(next, {10, 20}, nil, false) == "1=10 2=20")
assert(collect(ipairs({10, false, nil, 40})) == "1=10 2=false")
assert(collect(ipairs(setmetatable({1}, {__index = {[2] = 5}}))) == "1=1 2=5")
assert(collect(function(limit, i) if i < limit then return i + 1 end end, 2, 0) == "1=nil 2=nil")
assert(collect(setmetatable({}, {__call = function(_, t, k) return next(t, k) end}), {7}) == "1=7")
assert(collect(pairs(setmetatable({}, {__pairs = function() return ipairs({8}) end}))) == "1=8")
expect.error("invalid key to 'next'", collect, next, {}, "absent")

do -- A traversal survives the clearing of its keys, a collection, and a hook coming and going.
  local t, count = {}, 0
  for i = 1, 20 do t[i], t[{}] = i, i end
  for key in pairs(t) do
    t[key], count = nil, count + 1
    if count == 10 then debug.sethook(function() end, "l") end
    if count == 25 then debug.sethook() end
    if count % 8 == 0 then collectgarbage() end
  end
  results(count, next(t))(40, nil)
end

do -- Every expression is evaluated before anything is assigned.
  local t, i = {}, 1
  local old = t
  t[i], i, t = "first", 2, {}
  results(old[1], i, next(t))("first", 2, nil)
end

do
  local function three() return 1, 2, 3 end
  local t = {three(), three(), x = three(), (three()), three()}
  results(#t, t.x, t[3], t[6])(6, 1, 1, 3)
  local many = assert(load("return {" .. ("7,"):rep(300) .. "...}"))(8, 9)
  results(#many, many[300], many[302])(302, 7, 9)
end
