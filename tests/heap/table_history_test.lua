-- `#t` and the order of `pairs` depend only on what was done to `t`: not on the tier, on what its
-- constructor made before, on whether it became a type, or on when the collector ran.
local function describe(t, objects)
  local keys = {}
  for key in pairs(t) do keys[#keys + 1] = type(key) == "table" and objects[key] or tostring(key) end
  return #t .. ": " .. table.concat(keys, " ")
end

local function random_statement()
  local value = math.random(3) == 1 and "nil" or "v"
  local choices = {
    ("t[%d] = %s"):format(math.random(8), value),
    ("t[%d] = %s"):format(math.random(-1, 40), value),
    ("t.field%d = %s"):format(math.random(7), value),
    ("t['field' .. %d] = %s"):format(math.random(9), value),
    ("t['data' .. %d] = %s"):format(math.random(9), value),
    ("t[objects[%d]] = %s"):format(math.random(5), value),
    ("t[#t + 1] = %s"):format(value),
    ("table.insert(t, %s)"):format(value),
    ("for _ = 1, %d do t[#t + 1] = v end"):format(math.random(20)),
    "t[#t] = nil",
    "table.remove(t)",
    "local _ = #t",
    "disturb(t)",
  }
  return choices[math.random(#choices)]
end

local function leave_alone() end
local function make_type(t)
  local heir = setmetatable({}, { __index = t, __name = "heir" })
  for _ = 1, 40 do local _ = heir.missing end
end
local function collect() collectgarbage "step" end

local objects = {}
for i = 1, 5 do
  objects[i] = {}
  objects[objects[i]] = "object" .. i
end

collectgarbage "generational"
math.randomseed(8)
for _ = 1, 300 do
  local statements = {}
  for i = 1, math.random(30) do statements[i] = random_statement() end
  local constructor = ({ "{}", "{ v, v, v }", "{ field1 = v, field2 = nil }" })[math.random(3)]
  local source = ("local v, objects, disturb, fill = ... local t = %s if fill then fill(t) return end\n%s\nreturn t")
    :format(constructor, table.concat(statements, "\n"))
  local build = assert(load(source))
  local expected = describe(build(1, objects, leave_alone), objects)
  for _, disturb in ipairs { leave_alone, make_type, collect, leave_alone } do
    local item_count, field_count = math.random(0, 12), math.random(0, 6)
    build(1, objects, disturb, function(t)
      for i = 1, item_count do t[i] = i end
      for i = 1, field_count do t["field" .. i] = i end
    end)
    local got = describe(build(1, objects, disturb), objects)
    assert(got == expected, ("%s\n%s\n%s"):format(source, expected, got))
  end
end

do -- A young object that is a key keeps its place through a collection, if it lives.
  for _, mode in ipairs { "step", "collect" } do
    local t, first, second = {}, {}, {}
    local holder = { { first } }
    t[first] = 1
    t[second] = 2
    t[first], first = nil, nil
    collectgarbage(mode)
    t[holder[1][1]] = 1
    assert(next(t) == holder[1][1] and not first)
  end
end

do -- A loop that adds keys meets the same ones in each tier, whatever iterators it has run before.
  local jit = require "support.jit"
  local text = [[local iterator, subject, t = ...
    local keys = {}
    for key in iterator, subject do
      keys[#keys + 1] = key
      if t then t["added" .. 1] = true end
    end
    return table.concat(keys, " ")]]
  local function run(walk)
    local t = {}
    for i = 1, 8 do t["key" .. i] = true end
    t.key1, t.key2, t.key3 = nil
    return walk(next, t, t)
  end
  local expected = run(load(text))
  local closures = {}
  for i = 1, 8 do closures[i] = load("--" .. i) end
  for _, iterators in ipairs { closures, { (utf8.codes "") } } do
    local walk = load(text .. " -- " .. #iterators)
    jit.settle(function()
      for _, iterator in ipairs(iterators) do walk(iterator, "") end
    end)
    assert(run(walk) == expected)
  end
end

do -- A loop that adds keys ends, and meets every key that was there, however it is written.
  local function closure_over_next(t)
    return function(_, key) return next(t, key) end
  end
  for _, iterate in ipairs { pairs, closure_over_next } do
    for _, size in ipairs { 1, 5, 63, 64, 65, 300 } do
      local t, met, steps = {}, 0, 0
      for i = 1, size do t["key" .. i] = true end
      for key, is_original in iterate(t) do
        t[key .. "'"] = false
        met, steps = met + (is_original and 1 or 0), steps + 1
        assert(steps <= size + 200)
      end
      assert(met == size)
    end
  end
end

do -- A loop that renames each key meets them all, whichever of its two stores comes first.
  for _, count in ipairs { 1, 2, 3, 4, 5, 7, 8, 9, 17, 33, 63, 64, 65, 200 } do
    for _, clears_first in ipairs { false, true } do
      local renamed, seen = {}, 0
      for i = 1, count do renamed["old" .. i] = i end
      for key, value in pairs(renamed) do
        if key:find "^old" then
          if clears_first then renamed[key] = nil end
          renamed["new" .. value] = value
          renamed[key] = nil
          seen = seen + 1
        end
      end
      assert(seen == count, count)
    end
  end
end
