-- The package library and `require`.
local expect = require "support.expect"
local results = expect.results

results(package.config, #package.searchers, next(package.preload))("/\n;\n?\n!\n-\n", 4, nil)
results(package.loaded.string, package.loaded, package.preload)(
  string, debug.getregistry()._LOADED, debug.getregistry()._PRELOAD)

-- Paths
local base = os.tmpname()
results(package.searchpath("a.b", "x/?.lua;;?-?"))(nil, "no file 'x/a/b.lua'\n\tno file ''\n\tno file 'a/b-a/b'")
results(package.searchpath("a.b", "?", ""))(nil, "no file 'a.b'")
results(package.searchpath(base:gsub("/", "::"), "absent;?", "::", "/"))(base)

local function path_with(settings)
  return expect.output("io.write(package.path)", "", "env -u LUA_PATH " .. settings)
end
local standard = path_with ""
assert(standard:find(expect.by_version("/usr/share/lua/5.4/?.lua", "/usr/share/lua/5.5/?.lua"), 1, true))
results(path_with "LUA_PATH='a;;b;;'")("a;" .. standard .. ";b;;")
results(path_with "LUA_PATH=';;'")(standard)
results(path_with "LUA_PATH=general LUA_PATH_5_4=four LUA_PATH_5_5=five")(expect.by_version("four", "five"))

-- Modules in Lua
local native_path = package.searchpath("native", package.cpath)
local function require_source(source)
  package.path, package.loaded.sample = base, nil
  assert(io.open(base, "w")):write(source):close()
  return require "sample"
end
results(require_source "return table.concat({ ... }, ' ')")("sample " .. base, base)
results(require "sample")("sample " .. base)
results(require_source "")(true, base)
results(require_source "return false")(false, base)
results(require_source "package.loaded.sample = 'stored'")("stored", base)
expect.error("error loading module 'sample' from file '" .. base .. "':\n\t" .. base .. ":1:", require_source, "?")
os.remove(base)

package.preload.early = function(...) return select(2, ...) end
results(require "early")(":preload:", ":preload:")

package.path, package.cpath = "?.lua", "?.so"
results(pcall(require, "a.b"))(false, "module 'a.b' not found:\n\tno field package.preload['a.b']" ..
  "\n\tno file 'a/b.lua'\n\tno file 'a/b.so'\n\tno file 'a.so'")
package.path = nil
expect.error("'package.path' must be a string", require, "absent")
package.path = ""

-- Modules in C
package.cpath = native_path
results(require "native".echo(1, 2))(1, 2)
results(require "native-2".opened_by, require "2-native".opened_by)("native(native-2)", "native(2-native)")
expect.error((expect.is_musl and "Symbol not found" or "undefined symbol") .. ": luaopen_other", require, "other")
package.cpath = native_path:gsub("native%.so$", "?.so")
results(require "native.part".opened_by)("native_part(native.part)")
expect.error("no module 'native.absent' in file '" .. native_path .. "'", require, "native.absent")
results(package.loadlib(native_path, "luaopen_native") "direct".opened_by, package.loadlib(native_path, "*"))(
  "native(direct)", true)
results(select(3, package.loadlib(native_path, "absent")), select(3, package.loadlib(base, "*")))("init", "open")

-- A library outlives the finalizers of objects that are older than it.
results(expect.output [[
  oldest = setmetatable({}, { __gc = function() print(native.echo "still loaded") end })
  native = require "native"]])("still loaded\n")

package.searchers = { function() end, function() return 7 end }
results(pcall(require, "absent"))(false, "module 'absent' not found:\n\t7")
package.searchers = nil
expect.error("'package.searchers' must be a table", require, "absent")
