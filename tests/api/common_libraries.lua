-- Runs in a sandbox that allows Penlight and dkjson; see sandbox_test.c.
for name in ([[array2d class comprehension config data Date func input lexer List luabalanced Map MultiMap operator
  OrderedMap permute pretty seq Set sip stringio stringx tablex template text types url utils xml]]):gmatch "%S+" do
  require("pl." .. name)
end
local List, pretty, types = require "pl.List", require "pl.pretty", require "pl.types"
assert(tostring(List { 3, 1, 2 }:sort():map "|x| x * 2") == "{2,4,6}")
assert(pretty.write(pretty.read "{a = {1, 2}}", "") == "{a={1,2}}" and ("x"):rep(2) == "xx")
assert(types.type {} == "table" and types.type(io.stdout) == "file")
assert(require("pl.template").substitute("$(n + 1)", { n = 1 }) == "2")
assert(require("pl.xml").parse("<a b='c'/>").attr.b == "c")
assert(require("pl.config").read(require("pl.stringio").open "n = 1").n == 1)
local json = require "dkjson"
assert(json.encode((json.decode '{"a":[1,2]}')) == '{"a":[1,2]}')

-- What reaches outside still fails.
assert(not pcall(require("pl.utils").readfile, "/dev/null") and not pcall(require("pl.utils").execute, "true"))
assert(not pcall(require, "pl.path") and not pcall(io.stdout.write, io.stdout, "x"))
