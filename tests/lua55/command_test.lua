-- Where the command for Lua 5.5 differs from that for 5.4.
local expect = require "support.expect"

local function run(words, input)
  local pipe = io.popen(("printf '%s' | %s 2>&1"):format(input or "", words))
  local text = pipe:read "a"
  pipe:close()
  return text
end

assert(run '"$APOLUNE" -v':find "^Lua 5%.5%.0 ")
assert(run '"$APOLUNE" --help':find "Options of Lua 5%.5:")

local variables = "LUA_INIT_5_4=x=4 LUA_INIT_5_5=x=5 LUA_INIT=x=0 LUA_PATH_5_4=four LUA_PATH_5_5=five LUA_CPATH_5_5=c"
assert(expect.output("print(x, package.path, package.cpath)", "", variables) == "5\tfive\tc\n")
local paths = expect.output("print(package.path, package.cpath)", "", "env -u LUA_PATH -u LUA_CPATH")
assert(paths:find("/usr/local/share/lua/5.5/?.lua;", 1, true) and paths:find("/usr/lib/lua/5.5/?.so;", 1, true))
assert(not paths:find("5.4", 1, true))

-- Warnings are off unless they are asked for, in other isolates too.
assert(expect.output "warn 'a' require('apolune').spawn(function() warn 'b' end):join()" == "")
assert(run [["$APOLUNE" -W -e "warn 'a'"]] == "Lua warning: a\n")

local function warning_count(input) return select(2, run('"$APOLUNE" -i', input):gsub("locals do not survive", "")) end
assert(warning_count " \tlocal x = 1\nlocal function f()\nend\n" == 2)
assert(warning_count "locals = 1\ndo\nlocal x\nend\n" == 0)
assert(run('"$APOLUNE" -i', "=1\n"):find "unexpected symbol near '='")
