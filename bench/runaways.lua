-- Programs that a time limit must stop. Each text prepares, and returns the function that runs away.
-- `size` scales those that would end by themselves. bench/limits.c and the tests of limits use them.
return function(size)
  local prelude = ("local size = %d; local function spin() while true do end end;"):format(size)
  local list = {}
  local function add(name, text) list[#list + 1] = { name = name, text = prelude .. text } end
  local function body(name, text, setup) add(name, ("%s return function() %s end"):format(setup or "", text)) end

  body("while", "spin()")
  body("numeric for", "local sum = 0 for i = 1, math.maxinteger do sum = sum + i end")
  body("goto", "::again:: goto again")
  body("allocating loop", "while true do kept = { kept and 1, {} } end")
  body("iterator", "for _ in os.clock do end")
  body("tail calls", "local a, b; function a() return b() end function b() return a() end return a()")
  body("recursion", "local function f(n) return n < 2 and n or f(n - 1) + f(n - 2) end f(100)")
  body("metamethods", "local _ = t[100]",
    "local t = setmetatable({}, { __index = function(t, n) return n > 0 and t[n - 1] == t[n - 1] end })")

  body("pcall in a loop", "while true do pcall(spin) end")
  body("pcall, then return", "pcall(spin) return 'swallowed'")
  body("pcall as a tail call", "return pcall(pcall, spin)")
  body("message handler", "return xpcall(error, spin)")
  body("handler of the stop", "return xpcall(spin, spin)")
  body("coroutine", "return coroutine.resume(coroutine.create(spin))")
  body("wrapped coroutine", "return pcall(coroutine.wrap(spin))")
  body("yields", "while true do step() end",
    "local step = coroutine.wrap(function() while true do coroutine.yield() end end)")
  body("__close", "local a <close> = closer local b <close> = closer spin()",
    "local closer = setmetatable({}, { __close = spin })")
  body("coroutine.close", "return coroutine.close(waiting)", [[
    local waiting = coroutine.create(function()
      local _ <close> = setmetatable({}, { __close = spin })
      coroutine.yield()
    end)
    coroutine.resume(waiting)]])
  body("finalizers", "for _ = 1, 100 do setmetatable({}, { __gc = spin }) end return collectgarbage()")
  body("reader", "return load(spin)")
  body("endless reader", "return load(os.clock)")

  body("backtracking", "return string.find(('a'):rep(300), ('a*'):rep(12) .. 'b')")
  body("quadratic match", "return subject:find('%b()')", "local subject = ('('):rep(size)")
  body("gsub", "while true do subject:gsub('.', '%0') end", "local subject = ('a'):rep(size)")
  body("gsub with a C function", "while true do subject:gsub('.', string.upper) end", "local subject = ('a'):rep(size)")
  body("sort", "while true do table.sort(table.move(numbers, 1, size, 1, copy)) end",
    "local numbers, copy = {}, {} for i = 1, size do numbers[i], copy[i] = i * 7919 % 1000003, 0 end")
  body("sort with a comparator", "table.sort({ 3, 2, 1 }, spin)")
  body("table.move", "table.move({}, 1, math.maxinteger - 1, 2)")
  body("table.insert", "table.insert(setmetatable({}, { __len = function() return math.maxinteger - 1 end }), 1, 0)")
  body("table.concat", "while true do table.concat(pieces) end",
    "local pieces = {} for i = 1, size do pieces[i] = '' end")
  body("string.rep", "while true do local _ = ('ab'):rep(10 * size) end")
  body("string.upper", "while true do local _ = subject:upper() end", "local subject = ('a'):rep(10 * size)")
  body("utf8.len", "while true do utf8.len(subject) end", "local subject = ('é'):rep(10 * size)")
  return list
end
