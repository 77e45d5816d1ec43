-- Input far past each limit of docs/limits.md that refuses. Prints the CPU milliseconds that making
-- and refusing it took, and fails unless the error is the right one.
local apolune = require "apolune"

local function list(count, pattern, separator)
  local items = {}
  for i = 1, count do items[i] = pattern:gsub("#", i) end
  return table.concat(items, separator)
end

local function refused(name, message, action)
  collectgarbage()
  local start = os.clock()
  local succeeded, reason = pcall(action)
  assert(not succeeded, name .. " was not refused")
  assert(reason:find(message, 1, true), name .. ": " .. reason:sub(1, 200))
  print((name:gsub(" ", "_")), ("%.1f"):format((os.clock() - start) * 1000))
end

local function refused_text(name, message, make) refused(name, message, function() assert(load(make(), "=")) end) end

refused_text("locals in scope", "too many local variables", function() return "local " .. list(2000, "v#", ",") end)
refused_text("locals in a function", "too many local variables", function() return ("do local v end "):rep(330000) end)
refused_text("upvalues", "too many upvalues", function()
  return ("local %s function f() local %s return function() return %s + %s end end"):format(
    list(190, "a#", ","), list(190, "b#", ","), list(190, "a#", "+"), list(190, "b#", "+"))
end)
refused_text("registers", "too many registers", function() return "f(" .. ("x,"):rep(1000000) .. "x)" end)
refused_text("functions", "too many functions", function() return ("f = function() end "):rep(1300000) end)
refused_text("loop body", "control structure too long", function()
  return "for _ = 1, 2 do " .. ("x = 1 "):rep(1300000) .. "end"
end)
refused_text("syntax levels", "overflow", function() return "return " .. ("("):rep(1000000) end)

refused("stack", "stack overflow", function()
  local function down() return 1 + down() end
  down()
end)
refused("results", "too many results", function() table.unpack({}, 1, 10000000) end)
refused("nested pcalls", "stack overflow", function()
  local function down() error(select(2, pcall(down)), 0) end
  down()
end)
refused("nested C calls", "C stack overflow", function()
  local function down() return ("x"):gsub(".", down) end
  down()
end)
refused("nested coroutines", "C stack overflow", function()
  local function down() return coroutine.wrap(down)() end
  down()
end)
refused("failing handlers", "error in error handling", function()
  local function handle() return 1 + handle() end
  error(select(2, xpcall(handle, handle)))
end)
refused("index chain", "chain too long", function()
  local looped = {}
  return setmetatable(looped, { __index = looped }).missing
end)

refused("string size", "too large", function() return ("x"):rep(1 << 40) end)
refused("captures", "too many captures", function() return ("x"):match(("()"):rep(100000)) end)
refused("pattern nesting", "pattern too complex", function() return ("a"):rep(100000):match(("a?"):rep(100000)) end)
refused("format width", "invalid conversion", function() return ("%9999999999d"):format(1) end)
refused("packed integer", "out of limits", function() return string.pack("i1000000", 1) end)
refused("formats of lines", "too many arguments", function() io.stdin:lines(table.unpack({}, 1, 100000)) end)
refused("memory limit", "memory limit", function()
  error(select(2, apolune.spawn({ memory_limit = 64 << 20 }, function()
    local chain
    while true do chain = { chain } end
  end):join()))
end)
