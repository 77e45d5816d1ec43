-- The metamethods and finalizers of C data.
local ffi = require "apolune.ffi"
local expect = require "support.expect"

do -- Every metamethod is called, for a value and for a pointer to it, and may yield.
  local actions = {
    __add = function(v) return v + v end, __sub = function(v) return 1 - v end,
    __mul = function(v) return v * 2 end, __div = function(v) return 2 / v end,
    __mod = function(v) return v % 2 end, __pow = function(v) return v ^ 2 end,
    __idiv = function(v) return v // 2 end, __unm = function(v) return -v end,
    __band = function(v) return v & 1 end, __bor = function(v) return 1 | v end,
    __bxor = function(v) return v ~ 1 end, __bnot = function(v) return ~v end,
    __shl = function(v) return v << 1 end, __shr = function(v) return v >> 1 end,
    __concat = function(v) return "x" .. v end, __len = function(v) return #v end,
    __lt = function(v) return v < 1 end, __le = function(v) return v <= {} end,
    __eq = function(v) return v == 1 end, __call = function(v) return v() end,
    __index = function(v) return v.other end, __newindex = function(v) v.other = 1 end,
    __pairs = function(v) return pairs(v) end, __close = function(v) local _ <close> = v end,
  }
  local metatable = { __tostring = function(v) return "n=" .. v.n end, __name = "Every" }
  local Every
  function actions.__new() return Every() end
  for event in pairs(actions) do metatable[event] = function() return coroutine.yield(event) end end
  Every = ffi.metatype("struct { int n; }", metatable)
  local value = ffi.new(Every, 3)
  for _, subject in ipairs { value, ffi.typeof("const $ *", Every)(value), ffi.typeof("$ *", Every)(value) } do
    for event, action in pairs(actions) do
      if event == "__newindex" and tostring(ffi.typeof(subject)):find "const" then
        expect.error("constant location", action, subject)
      else
        local routine = coroutine.create(action)
        expect.results(coroutine.resume(routine, subject))(true, event)
        assert(coroutine.resume(routine, true) and coroutine.status(routine) == "dead")
      end
    end
    assert(tostring(subject) == "n=3" and ("%s"):format(subject) == "n=3")
  end
  expect.error("cannot change a protected metatable", ffi.metatype, Every, {})
  expect.error("a struct, a union, a complex number or a vector is needed", ffi.metatype, "int", {})
end

do -- What C defines comes first, and a key that the tables lack is an error.
  local stored = {}
  local Point = ffi.metatype("struct { int x; }", {
    __index = setmetatable({ x = "hidden", twice = function(p) return 2 * p.x end }, { __index = { far = false } }),
    __newindex = stored, __add = function() return "added" end, __eq = function() return true end,
  })
  local points = ffi.typeof("$[2]", Point) { { 1 }, { 2 } }
  points[0].tag = "t"
  expect.results(points[1].x, (points + 1):twice(), points[0].far, stored.tag, Point.x)(2, 4, false, "t", "hidden")
  assert(points[0] + 1 == "added" and points[0] == points[1] and points + 0 ~= points + 1)
  expect.error("has no member named 'lost'", function() return points[0].lost end)
  local plain = ffi.new "struct { int x; }[2]"
  assert(plain[0] == plain[0] and plain[0] == plain + 0 and plain[0] ~= plain[1])
end

do -- A vector type keeps its metatype, though nothing holds it.
  ffi.metatype("short __attribute__((vector_size(8)))", { __len = function() return 4 end })
  collectgarbage()
  assert(#ffi.new "int16_t __attribute__((vector_size(8)))" == 4)
end

do -- A chain that never ends is an error.
  local metatable = {}
  metatable.__index = ffi.metatype("struct { int x; }", metatable)()
  expect.error("chain too long", function() return metatable.__index.other end)
end

do -- Finalizers.
  local log = {}
  local function note(data) log[#log + 1] = data.n end
  local Owned = ffi.metatype("struct { int n; }", { __gc = note })
  local kept = Owned(0)
  local function drop()
    Owned(1)
    ffi.gc(Owned(2), nil)
    ffi.gc(Owned(3), function(data) log[#log + 1] = 10 * data.n end)
    local cyclic = ffi.new("struct { int n; }", 4)
    ffi.gc(cyclic, function() note(cyclic) end)
    -- Neither a pointer nor a reference owns what it points to.
    return ffi.typeof("$ *", Owned)(kept)[0].n
  end
  drop()
  for _ = 1, 3 do collectgarbage() end
  table.sort(log)
  assert(table.concat(log, " ") == "1 4 30" and kept.n == 0)
  expect.error("function or nil expected", ffi.gc, kept, 1)
  expect.error("a pointer, an array, a struct or a union is needed", ffi.gc, ffi.new "int", print)
  assert(expect.output [[
    local ffi = require "apolune.ffi"
    kept = ffi.gc(ffi.new "int[1]", function() print "end" end)]] == "end\n")
end
