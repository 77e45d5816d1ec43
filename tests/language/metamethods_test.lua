-- Every metamethod: its operands, what becomes of its result, and yielding from inside it.
local expect = require "support.expect"
local results = expect.results

local events, call = {}, nil
local a, b = setmetatable({}, events), setmetatable({}, events)
for event in ([[add sub mul div mod pow idiv band bor bxor shl shr unm bnot concat len
                eq lt le index newindex call]]):gmatch("%a+") do
  events["__" .. event] = function(...)
    call = table.pack(event, ...)
    if coroutine.isyieldable() then return coroutine.yield() end
    return "answer", "extra"
  end
end

-- Runs the code directly, and again in a coroutine that gives the answer when it is resumed.
local function check(code, expected, ...)
  local chunk = assert(load("local a, b = ...; " .. code))
  local function verify(result, ...)
    assert(result == expected and call.n == select("#", ...), code)
    for i, operand in ipairs({...}) do assert(rawequal(call[i], operand), code) end
  end
  verify((chunk(a, b)), ...)
  local resume = coroutine.wrap(chunk)
  resume(a, b)
  verify((resume("answer", "extra")), ...)
end

for operator, event in pairs({["+"] = "add", ["-"] = "sub", ["*"] = "mul", ["/"] = "div",
                              ["%"] = "mod", ["^"] = "pow", ["//"] = "idiv", ["&"] = "band",
                              ["|"] = "bor", ["~"] = "bxor", ["<<"] = "shl", [">>"] = "shr",
                              [".."] = "concat"}) do
  check("return a " .. operator .. " b", "answer", event, a, b)
  check("return a " .. operator .. " 3", "answer", event, a, 3)
  check("return 1.5 " .. operator .. " b", "answer", event, 1.5, b)
end
check("return -a", "answer", "unm", a, a)
check("return ~a", "answer", "bnot", a, a)
check("return #a", "answer", "len", a, a)
check("return 'x' .. 1 .. a .. 'y' .. 2", "x1answer", "concat", a, "y2")
check("return a == b", true, "eq", a, b)
check("return a ~= b", false, "eq", a, b)
check("return a < b", true, "lt", a, b)
check("return a >= b", true, "le", b, a)
check("if a > 1 then return 'taken' end", "taken", "lt", 1, a)
check("if not (2 >= a) then return 'taken' end", nil, "le", a, 2)
check("return a.name", "answer", "index", a, "name")
check("return a[1]", "answer", "index", a, 1)
check("return a[b]", "answer", "index", a, b)
check("local _ENV = a; return (function() return name end)()", "answer", "index", a, "name")
check("a.name = 1", nil, "newindex", a, "name", 1)
check("a[1] = b", nil, "newindex", a, 1, b)
check("a[b] = 'x'", nil, "newindex", a, b, "x")
check("return (a(1))", "answer", "call", a, 1)

-- Without __le, `a <= b` is `not (b < a)` in 5.4, and an error in 5.5.
events.__le = nil
if expect.by_version(true, false) then
  check("return a <= b", false, "lt", b, a)
else
  expect.error("attempt to compare two table values", function() return a <= b end)
end

call = nil
results(a == a, a == 1, a == "a", rawequal(a, b), rawlen(a), rawget(a, 1), call)(
  true, false, false, false, 0, nil, nil)

do -- Chains of tables, with the holder that the last function sees.
  local holder
  local top = setmetatable({inherited = 1}, {__index = function(t) holder = t end})
  local middle = setmetatable({shadowed = false}, {__index = top})
  local object = setmetatable({}, {__index = middle, __newindex = middle})
  results(object.inherited, object.shadowed, object.missing, holder)(1, false, nil, top)
  object.stored = 2
  results(rawget(object, "stored"), middle.stored)(nil, 2)
end

do -- A field that has been set to nil is absent again.
  local stores = 0
  local object = setmetatable({x = 1, 1}, {
    __index = function() return "default" end,
    __newindex = function() stores = stores + 1 end,
  })
  for _ = 1, 3 do object.x, object[1] = nil, nil end
  results(object.x, object[1], stores)("default", "default", 4)
end

do
  local loop = {}
  setmetatable(loop, {__index = loop, __newindex = loop})
  expect.error("'__index' chain too long; possible loop", function() return loop.x end)
  expect.error("'__newindex' chain too long; possible loop", function() loop.x = 1 end)
end

do -- Other types share one metatable each.
  debug.setmetatable(1, {__index = {double = function(n) return 2 * n end}, __len = math.abs})
  debug.setmetatable(nil, {__index = function(_, key) return key end, __add = rawequal})
  results((2):double(), (1.5):double(), #-3, (nil).name, nil + nil)(4, 3.0, 3, "name", true)
  debug.setmetatable(1, nil)
  debug.setmetatable(nil, nil)
  expect.error("attempt to index a number value", function() return (2):double() end)
end

do -- A metamethod may be a C function, or callable itself.
  local callable = setmetatable({}, {__call = function(_, _, right) return right end})
  local object = setmetatable({1, 2}, {__add = callable, __len = rawlen, __index = rawequal})
  results(object + 5, #object, object.x)(5, 2, false)
end

do -- One site meets every kind of handler in turn, wherever its metatable has the event.
  local function get(object) return object.key, object[1], object[object], object:method() end
  local function set(object, key) object.key, object[1], object[key] = 1, 2, 3 end
  local function add(a, b) return a + b end
  local function call(object) return object(1, 2) end
  local function method() return "method" end
  for round = 1, 60 do
    local metatable, stores = {}, 0
    for filler = 1, round % 6 do metatable["filler" .. filler] = filler end
    local function index(_, key) return key == "method" and method or type(key) end
    local defaults = { key = "string", "number", method = method }
    local handlers = { index, defaults, setmetatable({}, { __index = index }) }
    local object = setmetatable({}, metatable)
    defaults[object] = "table"
    metatable.__index = handlers[round // 6 % 3 + 1]
    function metatable.__newindex() stores = stores + 1 end
    function metatable.__add(a, b) return a == object and b end
    function metatable.__call(self, ...) return self == object, ... end
    expect.results(get(object))("string", "number", "table", "method")
    set(object, nil)
    rawset(object, "key", 0)
    set(object, "key")
    assert(stores == 4 and object.key ~= 0)
    expect.results(add(object, round), add(round, object), add(round, 1))(round, false, round + 1)
    expect.results(call(object))(true, 1, 2)
    expect.results(object())(true)
  end
end
