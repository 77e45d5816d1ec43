-- Declarations of globals, and attributes before a list of names.
local expect, jit = require "support.expect", require "support.jit"

local function refuses(message, text) expect.results(load(text, "=text"))(nil, message) end
local function run(text, environment) return assert(load(text, "=text", "t", environment or {}))() end

-- Any declaration ends global-by-default, in its scope and in the functions there.
refuses("text:1: variable 'y' not declared", "global x; y = x")
refuses("text:2: variable 'y' not declared", "global x; local function f()\nreturn y\nend")
expect.results(run "do global x; x = 1 end y = 2 return x + y")(3)
expect.results(run "global *; global x; y = 2 return y")(2)

-- Declarations shadow locals, and are shadowed by them. `global *` covers only names that have none.
local environment = {}
expect.results(run("local x = 1 do global x; x = 2 end do global *; x = x + 10 end return x", environment))(11)
assert(environment.x == 2)
expect.results(run "global x; x = 1; local x = 5; return x, _ENV.x")(5, 1)

-- A function is compiled at its first call, when the declarations around it are no longer at hand.
expect.results(run [[
  local x = "local"
  global x, y
  x = "global"
  return (function() global<const> *; y = x; return y end)()]])("global")
expect.results(run "global *; y = 3; return (function() global z; return y end)()")(3)

-- Constants.
refuses("text:1: attempt to assign to const variable 'x'", "global x <const>; x = 1")
refuses("text:1: attempt to assign to const variable 'y'", "global <const> x, y; y = 1")
refuses("text:1: attempt to assign to const variable 'z'", "global <const> *; function z()\nend")
expect.results(run "global x; global <const> *; x = 1; _ENV.y = 2; return x + y")(3)
refuses("text:1: global variables cannot be to-be-closed", "global x <close>")
refuses("text:1: global variables cannot be to-be-closed", "global <close> *")
refuses("text:1: _ENV is global when accessing variable 'x'", "global _ENV, x; x = 1")
refuses("text:3: <goto on> at line 1 jumps into the scope of '*'", "goto on; global *\n::on::\nx = 1\n")

-- Values are adjusted as in an assignment, and are computed outside the scope of the new names.
expect.results(run "local a = 1; global a, b, c = a + 1, 3; return a, b, c")(2, 3, nil)
expect.results(run "local function two() return 1, 2 end global a, b, c = 0, two(); return a, b, c")(0, 1, 2)
expect.results(run "global function down(n) return n == 0 or down(n - 1) end return _ENV.down(3)")(true)
expect.error("text:1: global 'a' already defined", run, "global a = 1", { a = false })
expect.error("text:2: global 'f' already defined", run, "global f = 1\nglobal function f()\nend")
expect.error("global 'a' already defined", run, "global a = 1", setmetatable({}, { __index = function() return 0 end }))

-- A name that no instruction can hold goes by way of a register.
local long = ("n"):rep(60)
expect.results(run(("global %s, b = 1, 2; return %s + b"):format(long, long)))(3)
expect.error("global '" .. long .. "' already defined", run, ("global %s = 1"):format(long), { [long] = 1 })

-- Machine code checks too.
local function define(_ENV) global answer = 42 end
jit.stays(function() define {} end)
expect.error("global 'answer' already defined", define, { answer = 1 })

-- Declarations take no registers, so they do not count as locals.
expect.results(run(("global g; local v "):rep(200) .. "return 1"))(1)
expect.results(run(("local k <const> = 1 "):rep(300) .. "return k"))(1)
refuses("text:1: too many local variables (limit is 200) in main function near <eof>", ("local v "):rep(201))

-- `global` is still a name wherever no declaration could start.
expect.results(run "global = { global = 1 }; global.x = 2; local global = global; return global.global + global.x")(3)

-- An attribute before the names is for all of them.
refuses("text:1: attempt to assign to const variable 'b'", "local <const> a, b = 1, {}; b = 1")
refuses("text:1: multiple to-be-closed variables in local list", "local <close> a, b")
local closed_count = 0
do local <const> a, b <close> = 1, setmetatable({}, { __close = function() closed_count = closed_count + 1 end }) end
assert(closed_count == 1)
