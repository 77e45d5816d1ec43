-- LuaJIT's names for modules exist only under --luajit-modules.
local expect = require "support.expect"

-- The system may have modules of those names.
package.path, package.cpath = package.path:match "^[^;]*", package.cpath:match "^[^;]*"
if not os.getenv "APOLUNE_OPTIONS":find "%-%-luajit%-modules" then
  for _, name in ipairs { "ffi", "bit", "string.buffer", "table.new", "table.clear" } do
    expect.error("not found", require, name)
  end
  assert(_G.bit == nil and rawget(table, "new") == nil and next(package.preload) == nil)
  assert(package.loaded["apolune.bit"] == nil and package.loaded["apolune.buffer"] == nil)
  local options = 'APOLUNE_OPTIONS="$APOLUNE_OPTIONS --luajit-modules"'
  expect.results(expect.output(("dofile %q"):format(arg[0]), nil, options))("passed\n")
  return
end

local apolune = require "apolune"
local jit = require "support.jit"

assert(_G.bit == require "bit" and _G.bit == require "apolune.bit" and _G.jit == nil)
assert(require "string.buffer" == require "apolune.buffer" and require "ffi" == require "apolune.ffi")
local new, clear = require "table.new", require "table.clear"
assert(rawget(table, "new") == new and rawget(table, "clear") == clear)

expect.results(apolune.spawn({ sandbox = true }, function()
  return _G.bit.bnot(0), #require("string.buffer").new(), #new(1, 1), (pcall(require, "ffi"))
end):join())(true, -1, 0, 0, false)

do -- `table.new` gives an empty table with that room.
  collectgarbage()
  collectgarbage "stop"
  local before = collectgarbage "count"
  local roomy = new(20000, 0)
  assert(collectgarbage "count" - before > 100 and #roomy == 0 and next(roomy) == nil)
  collectgarbage "restart"
  assert(next(new(-1, -1)) == nil and next(new(3, 300)) == nil)
  expect.error("table overflow", new, 1 << 40, 0)
  expect.error("number expected", new, 1)
  jit.stays(function() local t = new(2, 1) t[1], t.x = 1, 2 assert(#t == 1 and t.x == 2) end)
end

do -- `table.clear` removes every key, and keeps the metatable.
  local t = setmetatable({ [0] = 0, 1, 2, [100] = 3, [2.5] = 4, name = 5 }, { __index = { name = "inherited" } })
  for i = 1, 300 do t["key" .. i] = i end
  clear(t)
  assert(next(t) == nil and #t == 0 and t.name == "inherited")
  t[1], t.key7 = "a", "b"
  assert(#t == 1 and t.key7 == "b" and t.key8 == nil)

  local Class = { method = print }
  local object = setmetatable({}, { __index = Class })
  for _ = 1, 300 do assert(object.method == print) end
  clear(Class)
  assert(object.method == nil)

  apolune.publish("cleared", { 1 })
  expect.error("read-only table", clear, apolune.shared "cleared")
  expect.error("table expected", clear, "text")
end

print "passed"
