-- The built-ins whose work a helper does give what their ordinary functions give.
local jit = require "support.jit"
local expect = require "support.expect"

local function outcome(is_ok, ...)
  if is_ok then return table.pack(true, ...) end
  -- The position and the function's name in a message depend on how it was called.
  return table.pack(false, (tostring(...):gsub("^.-:%d+: ", ""):gsub(" to '.-'", "")))
end

-- Compiles a call of `name` for the first list of arguments, and then compares it, for every list,
-- with a call that `pcall` makes. The lists are all as long as the first.
local function check(name, ...)
  local first, ordinary = ..., load("return " .. name)()
  local parameters = ("a, b, c, d"):sub(1, math.max(3 * (first.n or #first) - 2, 0))
  for _, wanted in ipairs {"return %s", "return (%s)", "local x, y, z = %s return x, y, z"} do
    local text = "local f = ... return function(%s) " .. wanted:format "f(%s)" .. " end -- " .. name
    local direct = assert(load(text:format(parameters, parameters)))(ordinary)
    local plain = assert(load(text:format("...", "...")))(ordinary)
    jit.stays(function() assert(pcall(direct, table.unpack(first, 1, first.n))) end)
    for _, arguments in ipairs {...} do
      local count = first.n or #first
      local expected = outcome(pcall(plain, table.unpack(arguments, 1, count)))
      local actual = outcome(pcall(direct, table.unpack(arguments, 1, count)))
      expect.results(table.unpack(actual, 1, actual.n))(table.unpack(expected, 1, expected.n))
    end
  end
end

local long = {}
for i = 1, 3000 do long[i] = i end
local view = (("x"):rep(3000) .. "key=1"):sub(2)
local named = setmetatable({}, {__tostring = function() return "name" end, __metatable = "hidden"})
local defaulted = setmetatable({1}, {__index = function(_, i) return -i end, __len = function() return 3 end})

check("tostring", {12}, {-0.0}, {1e100}, {"text"}, {true}, {false}, {}, {named}, {print})
check("tonumber", {"12"}, {" 0x10 "}, {"1e"}, {1.5}, {}, {named})
check("rawequal", {1, 1.0}, {"a", "a"}, {("a"):rep(50), ("a"):rep(50)}, {named, named}, {nil, false})
check("rawset", {{}, "x", 1}, {defaulted, 1, 1}, {{}, nil, 1}, {{}, 0 / 0, 1}, {1, 1, 1})
check("getmetatable", {{}}, {"text"}, {named}, {defaulted}, {1}, {io.stdout})
check("next", {{1}}, {{}}, {{x = 1}}, {"text"})
check("next", {{1, 2}, 1}, {{1, 2}, 2}, {{1, 2}, 1.0}, {{}, "x"})
check("coroutine.status", {coroutine.create(print)}, {(coroutine.running())}, {1})
check("math.type", {1}, {1.0}, {"1"}, {})
check("math.tointeger", {1.0}, {1.5}, {"2"}, {2^63}, {{}})
check("math.fmod", {7, 3}, {-7, 3}, {math.mininteger, -1}, {7.5, 2}, {1, 0}, {"7", 3})
check("string.byte", {"text", 1, 2}, {"text", -2, 9}, {"text", 3, 2}, {view, 1, -1}, {view, -2, -1}, {"text", 1.0, 2})
check("string.find", {"a text", "t%a"}, {"text", "x"}, {"text", ""}, {"text", "(e)()(xt)"}, {"text", "^%d"}, {"x", "%"},
  {"text", "t(e"}, {12, 2}, {view, "key"}, {view, "=(%d)"}, {view, view}, {"text", ("t?"):rep(30)})
check("string.find", {"a.b", ".", 1, true}, {"a.b", ".", -1}, {"a.b", "", 4}, {"a.b", "", 5}, {"a.b", "b", "2"})
check("string.match", {"key=value", "(%w+)=(%w+)"}, {"text", ".*"}, {"text", "()"}, {"text", "(x?)"}, {"text", "%d"},
  {"text", "[a"}, {("x"):rep(100), "x(.*)"}, {view, "x(.*)"}, {view, "(%d)$"}, {view, view})
check("string.match", {"a b", "%a", 2}, {"a b", "%a", -9}, {"a b", "", 9}, {"a b", "%a", 1.5})
check("string.gsub", {"a text", "t", "T"}, {"text", "%d", "x"}, {"text", "", "-"}, {"a  b", "%s*", "_"},
  {"aaa", "^a", "b"},
  {"k=v", "(%w)=(%w)", "%2%%%1%0"}, {"text", "e", "%1"}, {"text", "e", "%2"}, {"text", "e", "%"}, {"text", "e", "%z"},
  {"text", "()e", "%1"}, {"text", "(e", ""}, {"text", "e", 1}, {"text", "%d", true}, {"text", "e", {e = "a"}},
  {"text", "e", string.upper}, {("x"):rep(256), "x", "yy"}, {("x"):rep(256), "x", "yyy"}, {("x"):rep(257), "x", ""},
  {view, "key", ""}, {"text", "e", view}, {"a\0b", "%z", "\0\0"}, {"", "", ""})
-- Another name makes another text, and so other feedback.
check("(string.gsub)", {"text", "%d", string.upper}, {"text", "%d", {}}, {"text", "t", string.upper}, {"text", "%d"})
check("table.unpack", {{1, 2}}, {{}}, {{nil, 2, 3}}, {long}, {defaulted}, {"text"})
check("table.unpack", {{1, 2}, 1, 2}, {{1}, 0, 3}, {{1}, 2, 1}, {{1}, 1, 1 << 27},
  {{1}, math.maxinteger, math.maxinteger}, {{1}, math.mininteger, math.maxinteger})

do -- Random numbers are drawn once each and in order, even where an exit follows.
  local function draw(greatest, addend) return math.random() + addend, math.random(greatest), math.random(2, 9) end
  jit.stays(function() assert(pcall(draw, 6, 1)) end)
  local function plainly(...) return select(2, pcall(math.random, ...)) end
  for _, arguments in ipairs {{6, 1}, {6, "1"}, {0, 1}, {6.0, 1}} do
    math.randomseed(7)
    local check_results = expect.results(select(2, pcall(draw, table.unpack(arguments))))
    math.randomseed(7)
    check_results(plainly() + arguments[2], plainly(arguments[1]), plainly(2, 9))
  end
end

do -- Strings that gain a __tostring.
  local function text_of(value) return (tostring(value)) end
  jit.stays(function() assert(text_of "text" == "text") end)
  getmetatable("").__tostring = function() return "changed" end
  local text = text_of "text"
  getmetatable("").__tostring = nil
  assert(text == "changed")
end
