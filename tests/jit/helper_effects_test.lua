-- What machine code knows about a table stays true across the helpers that it calls.
local jit = require "support.jit"

-- Through `pcall`, so that the function under test is compiled by itself.
local function call(...) return select(2, assert(pcall(...))) end

-- A lookup turns a metatable whose only key is __index into a forwarder, once its parent is a type.
local Old, New = {name = "old"}, {name = "new"}
for _ = 1, 200 do assert(setmetatable({}, {__index = Old}).name == "old") end

-- Each change comes after such a lookup, in code that has known the metatable's shape since before
-- it, and that has only run with a nil parent or with the real one.
local changes = {
  {"metatable.__index = New", "new"},
  {"metatable.__index = nil", nil},
  {"metatable[key] = New", "new"},
  {"rawset(metatable, key, New)", "new"},
  {"metatable.__index = function() return 'called' end", "called"},
  {"metatable.extra = 1 metatable.__index = New", "new"},
  {"metatable.a, metatable.b, metatable.c, metatable.d = 1, 2, 3, 4 metatable[key] = New", "new"},
  {"metatable[1] = true metatable.__index = New", "new"},
  {"setmetatable(metatable, {__mode = 'k'}) metatable.__index = New", "new"},
  {"for _ = 1, 3 do metatable.__index = parent before = object.name end metatable.__index = New", "new"},
  {"getmetatable(object).__index = New", "new"},
  {"metatable.__newindex = Old metatable.__newindex = nil", "old"},
}
local sources = {
  "local metatable = {__index = parent}",
  "local metatable = given local _ = metatable.__index",
}
for _, change in ipairs(changes) do
  for _, source in ipairs(sources) do
    for _, warm_parent in ipairs {false, Old} do
      local make = load(([[
        local Old, New = ...
        return function(parent, given, key)
          %s
          local object = setmetatable({}, metatable)
          local before = object.name
          %s
          return object, before
        end -- %s]]):format(source, change[1], warm_parent and "warm" or "cold"))(Old, New)
      local function run(parent) return call(make, parent, {__index = parent}, "__index") end
      jit.settle(run, warm_parent or nil)
      local object, before = run(Old)
      assert(before == "old" and object.name == change[2], change[1])
      assert(Old.name == "old" and setmetatable({}, {__index = Old}).name == "old")
    end
  end
end

do -- A store by a helper may move both parts of a table, under any of its names.
  local function grow(table, alias, key)
    local first, field = table[1], table.field
    alias[key] = true
    table[1], table.field = first + 1, field + 1
    return table[1] + table.field
  end
  jit.settle(function()
    local table = {1, field = 1}
    for i, key in ipairs {2, 3, 100, "name", 0.5, 4, 5, 6, 7, 8, 9, -1, true} do
      assert(call(grow, table, table, key) == 2 * i + 2 and table[key])
    end
  end)
end

do -- Seeded runs of operations on lengths leave a table as the interpreter would.
  local text = [[
    local operations = {
      function(t) t[#t + 1] = true end, function(t) t[#t] = nil end, function(t) t[#t + 1] = nil end,
      function(t, k) t[k] = nil end, function(t, k) t[k] = k end, function(t) local _ = #t end,
      function(t, k) table.insert(t, k) end, function(t) table.insert(t, nil) end,
      function(t) table.remove(t) end, function(t, k) t[k] = nil t[k + 1] = k end,
    }
    return function(seed, call)
      local t, keys = table.pack(), {}
      for _ = 1, 12 do
        seed = seed * 6364136223846793005 + 1442695040888963407
        call(operations[(seed >> 33) % #operations + 1], t, (seed >> 50) % 7 + 1)
      end
      for key in pairs(t) do keys[#keys + 1] = key end
      return table.concat(keys, " ") .. " #" .. #t
    end]]
  local compiled, interpreted = load(text)(), load(text .. " -- a script of its own")()
  local function invoke(operation, ...) assert(pcall(operation, ...)) end
  local seed = 0
  jit.settle(function()
    for _ = 1, 15 do
      seed = seed + 1
      local expected = jit.interpreted(interpreted, seed, invoke)
      assert(compiled(seed, invoke) == expected, seed)
    end
  end)
end
