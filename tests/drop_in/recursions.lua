-- Every kind of recursion that takes C stack, for Apolune or PUC Lua. Each of `kinds` has a `name`,
-- and a function `run` that goes as many levels deep as it is told. If `at_bottom` is set, the kinds
-- that recurse through calls call it at their last level.
local c_stack = require "c_stack"

local levels_left
local kinds = {}
local recursions = { kinds = kinds }

-- `recur` calls its argument by way of some C function. The result is harmless to all of them.
local function through(name, recur)
  local function level()
    levels_left = levels_left - 1
    if levels_left > 0 then recur(level) elseif recursions.at_bottom then recursions.at_bottom() end
    return "x"
  end
  kinds[#kinds + 1] = { name = name, run = function(levels) levels_left = levels; level() end }
end

local function with(event, f) return setmetatable({}, { [event] = f }) end
local function rethrow(succeeded, message) if not succeeded then error(message, 0) end end

through("lua_call", function(f) c_stack.call(f) end)
through("lua_pcall", function(f) c_stack.pcall(f) end)
through("lua_resume", function(f) c_stack.resume(f) end)
through("sort", function(f) table.sort({ 1, 2 }, function() f() end) end)
through("sort,__lt", function(f) table.sort({ with("__lt", f), 1 }) end)
through("sort,__index", function(f)
  table.sort(setmetatable({ [2] = "y" }, { __index = f, __len = function() return 2 end }))
end)
through("sort,pcall", function(f) table.sort({ 1, 2 }, function() rethrow(pcall(f)) end) end)
through("sort,wrap", function(f) table.sort({ 1, 2 }, function() coroutine.wrap(f)() end) end)
through("gsub", function(f) string.gsub("x", "x", f) end)
through("gsub,__index", function(f) string.gsub("x", "x", with("__index", f)) end)
through("format", function(f) local _ = string.format("%s", with("__tostring", f)) end)
through("concat", function(f) local _ = table.concat(with("__index", f), "", 1, 1) end)
through("tostring", function(f) local _ = tostring(with("__tostring", f)) end)
through("unpack", function(f) local _ = table.unpack(with("__index", f), 1, 1) end)
through("insert", function(f) table.insert(with("__newindex", f), 1) end)
through("remove", function(f) table.remove(with("__len", function() f() return 0 end)) end)
through("remove,__index", function(f)
  table.remove(setmetatable({ [2] = 2 }, { __index = f, __len = function() return 2 end }), 1)
end)
through("insert,__index", function(f)
  table.insert(setmetatable({}, { __index = f, __len = function() return 1 end }), 1, 1)
end)
through("move", function(f) table.move(with("__index", f), 1, 1, 1, {}) end)
through("ipairs", function(f) local t = with("__index", f); ipairs(t)(t, 0) end)
through("pairs", function(f) local _ = pairs(with("__pairs", f)) end)
through("max", function(f) local _ = math.max(1, with("__lt", f)) end)
through("time", function(f)
  os.time(with("__index", function(_, key) return key == "year" and f() and 2000 or 1 end))
end)
through("string_add", function(f) local _ = "1" + with("__add", f) end)
through("load", function(f) rethrow(load(function() f() end)) end)
through("require", function(f)
  package.loaded.again, package.preload.again = nil, f
  require "again"
end)
through("searcher", function(f)
  local searchers = package.searchers
  package.searchers, package.loaded.sought = { function() f() return function() end end }, nil
  local _ <close> = with("__close", function() package.searchers = searchers end)
  require "sought"
end)
through("pcall", function(f) rethrow(pcall(f)) end)
through("wrap", function(f) coroutine.wrap(f)() end)
through("hook", function(f)
  local coroutine_with_hook = coroutine.create(function() end)
  debug.sethook(coroutine_with_hook, f, "r")
  rethrow(coroutine.resume(coroutine_with_hook))
end)
through("close", function(f)
  local pending = coroutine.create(function() local _ <close> = with("__close", f); coroutine.yield() end)
  rethrow(coroutine.resume(pending))
  rethrow(coroutine.close(pending))
end)

-- A message handler that fails is called again for its own error.
local function in_handler(name, recur)
  local function handler(message)
    levels_left = levels_left - 1
    if levels_left > 0 then recur(handler, message) end
    return "x"
  end
  kinds[#kinds + 1] = { name = name, run = function(levels)
    levels_left = levels
    xpcall(error, handler)
    assert(levels_left == 0, "the recursion was cut short")
  end }
end

in_handler("handler,xpcall", function(handler, message) if not message then xpcall(error, handler) end end)
in_handler("handler,error", function() error("again") end)
in_handler("handler,index", function() return levels_left.field end)
in_handler("handler,add", function() return levels_left + {} end)
in_handler("handler,call", function() levels_left() end)
in_handler("handler,rep", function() return string.rep() end)
in_handler("handler,format", function() return string.format("%d", {}) end)
in_handler("handler,gsub", function() return string.gsub("x", "x", "%2") end)

-- Text that nests is loaded, dumped and loaded again, which compiles all of its functions. The
-- comment keeps a cache from answering.
local load_count = 0
local function nesting(name, start, open, middle, close)
  kinds[#kinds + 1] = { name = "text," .. name, run = function(levels)
    local function attempt(count)
      load_count = load_count + 1
      local chunk, message = load(start .. open:rep(count) .. middle .. close:rep(count) .. " --" .. load_count)
      if chunk then assert(load(string.dump(chunk))) end
      return chunk, message
    end
    if levels < math.huge then return rethrow(attempt(levels)) end
    -- The deepest text that is accepted can take more than the first that is refused.
    local accepted = 0
    for bit = 8, 0, -1 do
      if attempt(accepted + (1 << bit)) then accepted = accepted + (1 << bit) end
    end
    rethrow(attempt(accepted + 1))
  end }
end

nesting("parentheses", "return ", "(", "a", ")")
nesting("constructors", "return ", "{", "", "}")
nesting("fields", "return ", "{a=", "a", "}")
nesting("keys", "return ", "{[", "a", "]=1}")
nesting("arguments", "return ", "a(", "", ")")
nesting("table_arguments", "return ", "a{", "", "}")
nesting("indexes", "return ", "a[", "a", "]")
nesting("unary", "return ", "- ", "a", "")
nesting("not", "if ", "not ", "a then end", "")
nesting("power", "return ", "a^", "a", "")
nesting("concatenation", "return ", "a..", "a", "")
nesting("conditions", "return ", "a and(", "a", ")")
nesting("comparisons", "return ", "a<(", "a", ")")
nesting("do", "", "do ", "", " end")
nesting("if", "", "if a then ", "", " end")
nesting("while", "", "while a do ", "", " end")
nesting("repeat", "", "repeat ", "", " until a")
nesting("functions", "", "function a() ", "", " end")
nesting("local_functions", "", "local function a() ", "", " end")
nesting("closures", "", "return function() ", "", " end")
nesting("callbacks", "", "a(function() ", "", " end)")

kinds[#kinds + 1] = { name = "pattern", run = function(levels)
  local count = math.min(levels, 300)
  assert(("a"):rep(count):find(("a?"):rep(count)))
end }

return recursions
