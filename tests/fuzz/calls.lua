-- Statements about calls, as templates (see writer.lua): metamethods that are inlined, and built-ins
-- that are called directly. An expression may use `...`, so one inside a new function is a variable instead.
return {
  leaves = { { 1, "note(tostring($number), tonumber($text))" } },

  -- Callable tables, of one kind or several, in every position.
  { 3, "note(callable($int % 2)($num).value)" }, { 2, "note(callable($moment and 2 or 0)($arguments).value)" },
  { 2, "note((function(...) return callable($int % 4)(...) end)($arguments).value)" },
  { 2, "local ?t = (function(?x) return callable($moment and 3 or 1)(?x) end)($num)\n!int = $int\nnote(?t.value)" },
  { 1, "note((pcall(function() return ($moment and {} or callable(0))(@num).value end)))" },

  -- Closures that are handed to a function which has met many.
  { 3, "note(apply(function(?x) return ?x $operator @num end, $num), apply($getter))" },
  { 2, "note(apply(function(?x) !int = @int + 1 return $moment and ?x or @num end, $late))" },

  -- Real calls, whose callers know the types of all, some or none of the arguments.
  { 4, "note(far(tick % 4)($int, $moment and 0.5 or $int))" }, { 2, "note(far(tick % 4)($num, $num, $any))" },
  { 1, "note((function(?x) return far(tick % 4)(?x, 2) end)($late))" },
  { 1, "note((pcall(far(tick % 4), $int)), (pcall(far(tick % 4), $int, $late)))" },

  -- Functions as __index and __newindex.
  { 3, "note(proxy($int % 2).$extra, proxy($moment and 2 or 0)[$key])" },
  { 2, "proxy($int % 3)[$key] = $num\nnote(proxy(1)[$key])" },
  { 2, "proxy($moment and 3 or 1).$extra = $late\nnote(proxy(1).$extra, proxy(3).$extra)" },
  { 1, "rawset(proxy(1), 'b', $late)\nproxy(1).b = $num\nnote(proxy(1).b)\nrawset(proxy(1), 'b', nil)" },

  -- Keys that are constants only after inlining, and metamethods that change their slots.
  { 3, "local function ?f(?t, ?k) return ?t[?k] end\nnote(?f(@record, 'x'), ?f($moment and @object or @record, 'a'))" },
  { 2, "local function ?f(?t, ?k, ?v) ?t[?k] = ?v end\nlocal ?r = { x = 1, y = 2 }\n" ..
    "?f(?r, 'x', $late)\n?f(?r, $moment and 'z' or 'y', $num)\nnote(?r.x, ?r.y, ?r.z)" },
  { 2, "local ?t = setmetatable({ x = 1 }, { __index = function(_, ?k) return ?k end })\n" ..
    "local function ?f(?k) return ?t[?k] end\nif $moment then ?t.x = nil end\nnote(?f('x'), ?f('y'))" },
  { 2, "local function ?f() return 1 end\n" ..
    "note(-setmetatable({}, $moment and { __len = ?f, __unm = type } or { __unm = ?f, __len = type }))" },

  -- Values that are handed down through inlined functions, while a real call looks at their frames.
  { 3, "note(hand_down($num, $str, $moment and $int % 4 + 1 or 0))" },
  { 2, "local ?v, ?t = $num, $late\nnote(hand_down(?v, ?t, $int % 5))\nnote(?v, ?t)" },
  { 2, "local ?v = $num\nnote(capture_if(?v, $int % 2 == 0))\nnote(assign_if(?v, $int % 2 == 0))" },

  -- Upvalues that nothing assigns but the debug library.
  { 2, "note(settled.get())\nset_upvalue(settled.get, $moment and 'value', $unusual)\nnote(settled.twice())" },
  { 1, "set_upvalue(settled.twice, $moment and 'get', constant($number))\nnote(settled.twice())" },
  { 1, "if $moment then debug.upvaluejoin(settled.set, 1, settled.get, 1) end\nsettled.set($num)\n" ..
    "note(settled.get())" },
  { 2, "local ?v = $late\nlocal function ?f() return ?v end\nset_local($moment and '?v', $small)\nnote(?f(), ?v)" },
  { 2, "local ?v = $bool\nlocal function ?f() return ?v end\nnote(?f())\n?v = $moment and 1 or ?v\nnote(?f())" },
  { 2, "note(constant($late)(), constant($moment and math.abs or math.floor)()(-1.5))" },

  -- Bits, and a buffer that a failed guard must neither write nor read twice.
  { 2, "note(bitwise.bxor(bitwise.rol($int, $int), bitwise.rshift($int, $small), 0), bitwise.bswap($int))" },
  { 2, "!int = bitwise.band(bitwise.lshift(@int, $int) + $int, bitwise.bnot($int), $moment and '0xfff0' or $edge)" },
  { 2, "note(bitwise.ror($moment and $int % 999 + 2^40 or $int, $small))" },
  { 1, "note(bitwise.arshift(bitwise.bor($int, $edge), $int))" },
  { 1, "note(bitwise.tobit($int % 99 - 2^31), bitwise.band(bitwise.rshift($int, $int), 255))" },
  { 2, "byte_queue:put($str, ' and ', $int):put($moment and $int % 9 / 4 or 'x')\n" ..
    "note(#byte_queue, byte_queue:get(20))\nbyte_queue:skip(#byte_queue // 2)" },
  { 2, "note(byte_queue:putf($moment and '%+d%q' or '%04x|%s', $int, $str):get($moment and 3.0 or nil))" },
  { 1, "note(byte_queue:set($str):skip($int % 3):put($int):tostring(), #byte_queue:reset())" },
  { 1, "note(byte_queue:free():put($str, $str):get(), $num)" },

  -- Upvalues that are opened and closed in place.
  { 2, "local ?f\ndo local ?v, ?t = $late, $num ?f = function() return ?t, ?v end " ..
    "note(?f()) ?t = $num end\nnote(?f())" },
  { 2, "local ?v, ?t = $num, $num\nlocal function ?g() ?t = ?v end\nlocal function ?f() return ?v, ?t end\n" ..
    "note(?f())\n?g()\n?v = $late\nnote(?f())" },
  { 2, "note((function(?x) local ?v = ?x return function() return ?v, ?x end end)($moment and math.abs or $any)())" },

  -- Built-ins with several results, or with effects that are narrow.
  { 2, "note(($str):find($pattern, $position))" }, { 1, "note(($str):find($short, $int % 4, $bool))" },
  { 2, "local ?a, ?b, ?c = ($str):match('(%a*)()(.?)', $position)\nnote(?a, ?b, ?c)" },
  { 2, "note(($str):gsub($pattern, $moment and '%1%%' or '<%0>'))" },
  { 1, "note(($str):gsub($pattern, string.upper))" },
  { 2, "local ?a, ?b = table.unpack(@list, $int % 3)\n@list[1] = $num\nnote(?a, ?b, @list[1])" },
  { 1, "note(($str):byte($position, $int % 4))" }, { 1, "note(next(@list), next(@list, 1))" },
  { 2, "local ?v = @record.x\nrawset(@record, $field, $num)\nnote(?v, @record.x, @record.a)" },
  { 1, "note(math.type($number), math.tointeger($num), math.fmod($int, $divisor), tostring($bool))" },
  { 1, "note(rawequal($any, $any), getmetatable($str) == getmetatable($any))" },
  { 2, "local ?a, ?b = $late, $moment and $text or $late\nnote(?a == ?b, ?b == @holder.$extra)" },
}
