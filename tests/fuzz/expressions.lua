-- The expressions of each kind, as templates (see writer.lua).
--
-- Kinds keep programs mostly free of errors and wholly free of unspecified behaviour:
--   int     always an integer, so it may become text; the sign of a NaN would show there
--   num     meant to be a number; a surprise may put anything in it
--   str     a string; only a `short` is stored where it could be fed back and grow
--   list    a sequence of nums, never empty and with no holes, so its length is defined
--   sparse  nums under any keys, with holes; its length is never taken
--   map     ints under strings, with no metatable
--   record  fields x and y (nums), n (int), s (str), and perhaps a, b and c (nums)
--   object  the same, own or inherited from a class, and the methods `first` and `second`
--   holder  a record or an object
--   parent  a table with the fields of a record that many lookups have passed through
--   heir    a table with a metatable of its own, which is of the kind `metatable`
--   getter  a function that takes nothing and returns a num
--   late    nil while code warms up, and then a num
--
-- Each entry is { weight, template }. `leaves` end an expression; the first needs no variable.
local kinds = {}

local function binary(forms, weight, template, operators)
  for operator in operators:gmatch("%S+") do
    forms[#forms + 1] = { weight, (template:gsub("OP", { OP = operator })) }
  end
end

kinds.int = {
  leaves = { { 3, "$small" }, { 12, "@int" }, { 1, "tick" }, { 1, "$edge" }, { 2, "@holder.n" } },
  { 2, "($int // $divisor)" }, { 4, "($int % $divisor)" }, { 2, "(- $int)" }, { 1, "(~ $int)" },
  { 1, "($int // ($int | 1))" }, { 1, "($int % ($int | 1))" },
  { 1, "($int << $small)" }, { 1, "($int >> $small)" }, { 1, "($small << $int % 70)" },
  { 3, "($bool and $int or $int)" }, { 2, "($moment and $edge or $int)" },
  { 1, "(math.tointeger($num) or $small)" }, { 1, "math.abs($int)" }, { 1, "math.floor($int % 999 / 4)" },
  { 1, "math.max($int, $int)" }, { 1, "math.min($int, $int, $int)" }, { 1, "math.fmod($int, $divisor)" },
  { 1, "(($int % 99 + 0.0) | $int)" }, { 1, "(tonumber($str) and 1 or 2)" },
  { 2, "(#$str)" }, { 1, "($str):len()" }, { 2, "(($str):byte($position) or 0)" },
  { 1, "(string.byte(@str, $int % 9) or 0)" }, { 1, "(($str):find($pattern) or 0)" },
  { 3, "(#@list)" }, { 1, "rawlen(@list)" }, { 1, "(#@object)" }, { 3, "($holder).n" },
  { 3, "(@map[$name] or $small)" }, { 1, "(@map.k1 or 0)" }, { 1, "(rawget(@map, $name) or 0)" },
  { 3, "select('#', ...)" }, { 1, "select('#', @spread($arguments))" }, { 8, "@counter($int, $int)" },
  { 1, "(select(2, @triple($num, $holder)))" }, { 1, "weigh($any)" }, { 1, "(caller_line())" },
}
binary(kinds.int, 6, "($int OP $int)", "+ - *")
binary(kinds.int, 1, "($int OP $int)", "& | ~ << >>")

kinds.num = {
  leaves = {
    { 2, "$number" }, { 12, "@num" }, { 2, "@int" }, { 2, "@holder.x" }, { 1, "@holder.y" }, { 1, "@list[1]" },
  },
  { 3, "$int" }, { 8, "($call)" }, { 2, "(- $num)" }, { 2, "($num / $num)" }, { 1, "($num ^ $exponent)" },
  { 3, "($num % $divisor)" }, { 1, "($num // $divisor)" }, { 1, "($num % ($num + 0.5))" },
  { 1, "($num // ($num + 0.5))" }, { 1, "($int // ($moment and 0 or 3))" }, { 1, "($int / $divisor)" },
  { 2, "($bool and $num or $num)" }, { 4, "($moment and $unusual or $num)" },
  { 1, "(select($moment and 1 or 2, $unusual, $num))" }, { 1, "(select(tick == $round and 1 or 2, $wrong, $num))" },
  { 1, "math.max($num, $num)" }, { 1, "math.min($num, $num)" }, { 1, "math.fmod($num, $divisor)" },
  { 1, "math.sqrt(math.abs($num))" }, { 1, "math.$rounding($num)" }, { 1, "math.$real($num)" },
  { 1, "(tonumber($any) or 0)" }, { 1, "(assert($num))" }, { 1, "('10' + $num)" },
  { 6, "@list[$int % #@list + 1]" }, { 2, "(@list[$int] or $number)" }, { 4, "(@list[@index] or 0)" },
  { 1, "@list[#@list]" }, { 4, "(@sparse[$key] or $number)" }, { 1, "(rawget(@sparse, $key) or 0)" },
  { 4, "($holder).x" }, { 2, "($holder).y" }, { 3, "(@holder.$extra or $number)" },
  { 2, "(@holder[$field] or 0)" }, { 1, "(rawget(@holder, 'x') or 0)" },
  { 6, "@object:$method($num)", level = 2 }, { 3, "($object):$method($num)", level = 2 },
  { 8, "(@func($num, $num))" }, { 8, "(@compute($int, $num))" }, { 3, "(@triple($num, $holder))" },
  { 4, "(@spread($arguments) or 0)" }, { 5, "(@recursive($int % 6, $num))" },
  { 3, "((...) or 0)" }, { 3, "(select($int % 3 + 1, ...) or 0)" }, { 1, "(select(-1, 0, ...) or 0)" },
  { 1, "(box($num) $operator $num)", level = 1 }, { 1, "($num $operator box($int))", level = 1 },
  { 1, "(($moment and box(@num) or @num) $operator $number)", level = 1 }, { 1, "(box($num)($num))", level = 1 },
  { 1, "(- box($num))", level = 1 }, { 1, "pause($num)" },
  { 4, "(@heir.$inherited or 0)" }, { 4, "@getter()" }, { 1, "($late or $number)" },
}
binary(kinds.num, 7, "($num OP $num)", "+ - *")

kinds.bool = {
  leaves = { { 2, "(tick % 2 == 0)" }, { 3, "@bool" }, { 3, "(@int % 3 == 0)" }, { 1, "true" }, { 1, "false" } },
  { 8, "($num $comparison $num)" }, { 6, "($int $comparison $int)" }, { 3, "($num $comparison $number)" },
  { 1, "($int $comparison $unusual)" }, { 2, "($str $comparison $str)" }, { 1, "(@num ~= @num)" },
  { 2, "(not $bool)" }, { 2, "($bool and $bool)" }, { 2, "($bool or $bool)" }, { 1, "(not $any)" },
  { 2, "($any == $any)" }, { 1, "($any ~= nil)" }, { 1, "rawequal($any, $any)" }, { 2, "($holder == $holder)" },
  { 2, "(type($any) == $type)" }, { 2, "(math.type($num) == 'float')" }, { 2, "$moment" },
  { 1, "(@holder.$extra == nil)" }, { 1, "(getmetatable(@holder) == @class)" }, { 1, "(next(@map) == nil)" },
  { 1, "(box($num) $comparison box($num))", level = 1 }, { 1, "math.ult($int, $int)" },
}

kinds.str = {
  leaves = { { 2, "$text" }, { 5, "@str" }, { 1, "@holder.s" } },
  { 5, "($str .. $str)" }, { 3, "($str .. $int)" }, { 1, "($int .. $str .. $int % 64 / 4)" },
  { 4, "($str):sub($position, $position)" }, { 2, "string.sub(@str, $int % 7)" }, { 1, "@str:sub(@index, @index)" },
  { 2, "string.char($int % 26 + 97)" }, { 1, "string.char($int & 127, 65)" }, { 1, "($str):upper()" },
  { 1, "($str):reverse()" }, { 1, "($short):rep($int % 3)" }, { 2, "tostring($int)" }, { 1, "type($any)" },
  { 1, "('%d:%s'):format($int, $str)" }, { 1, "(($str):match($pattern) or '')" }, { 2, "($bool and $str or $str)" },
  { 1, "(($short):gsub($pattern, '<%0>'))" }, { 1, "(select(3, @triple($num, $holder)))" },
  { 1, "(box($num) .. $str)", level = 1 }, { 1, "(grown($short, $bool))" },
}

kinds.short = { leaves = { { 1, "$text" } }, { 3, "($str):sub(1, 12)" }, { 1, "($str):sub(-48)" } }

kinds.any = {
  leaves = { { 1, "nil" }, { 4, "@any" }, { 1, "@holder" }, { 1, "@func" }, { 1, "@list" }, { 1, "false" } },
  { 3, "$num" }, { 2, "$short" }, { 1, "$bool" }, { 1, "@sparse[$key]" }, { 1, "@holder.$extra" },
  { 2, "($any or $any)" }, { 2, "($any and $any)" }, { 2, "($moment and $any or $any)" },
}

kinds.list = {
  leaves = { { 1, "{ $number, $number, $number, $number }" }, { 4, "@list" } },
  { 2, "{ $num or 0, $num or 0 }" }, { 1, "{ $num or 0 }" }, { 2, "($moment and $list or $list)" },
  { 1, "{ table.unpack(@list) }" },
}

kinds.sparse = {
  leaves = { { 1, "{}" }, { 4, "@sparse" }, { 1, "{ $number, $number, $number, $number, $number }" } },
  { 1, "{ $num, nil, $num }" }, { 1, "{ [$key] = $num }" }, { 2, "{ ... }" }, { 1, "{ 1, @spread($arguments) }" },
}

kinds.map = {
  leaves = { { 1, "{}" }, { 4, "@map" }, { 1, "{ k1 = $small, k2 = $small, x = $small }" } },
  { 1, "{ k1 = $int, [$text .. '!'] = $int }" },
}

kinds.record = {
  leaves = { { 1, "{ x = $number, y = $number, n = $small, s = $text }" }, { 4, "@record" } },
  { 3, "{ x = $num, y = $num, n = $int, s = $short }" }, { 1, "{ n = $int, s = $text, y = $num, x = $num }" },
  { 1, "{ $extra = $num, x = $num, y = $number, n = $int, s = $text }" }, { 2, "($moment and $record or $record)" },
}

kinds.object = {
  leaves = { { 1, "setmetatable({ x = $number }, @class)" }, { 4, "@object" } },
  { 2, "setmetatable({ x = $num, y = $num, n = $int }, @class)" }, { 1, "setmetatable({}, @class)" },
  { 1, "setmetatable({ $extra = $num, y = $num }, @class)" }, { 2, "($moment and $object or $object)" },
  { 1, "($bool and $object or $object)" },
}

kinds.holder = {
  leaves = { { 1, "$record" }, { 6, "@holder" } },
  { 1, "$record" }, { 1, "$object" }, { 2, "($bool and $holder or $holder)" },
  { 2, "($moment and $holder or $holder)" },
}

kinds.func = {
  leaves = { { 1, "function(a, b) return a $operator b end" }, { 3, "@func" }, { 1, "math.max" } },
  { 2, "($moment and $func or $func)" }, { 1, "($bool and $func or $func)" },
  { 1, "function(a) return a + $small * tick end" },
}

kinds.late = { leaves = { { 3, "($moment and $number or nil)" }, { 1, "($moment and @num or nil)" } } }

-- What an `__index` may be. None is an heir, so no chain is a cycle.
kinds.ancestor = {
  leaves = {
    { 1, "{ x = $number, n = $small }" }, { 8, "@parent" }, { 2, "@class" }, { 1, "@record" },
    { 1, "function(_, k) return k == 'x' and tick or nil end" },
  },
}
kinds.inheritance = {
  leaves = { { 3, "$ancestor" }, { 3, "($moment and $ancestor or nil)" }, { 1, "nil" } },
  { 1, "($moment and $ancestor or $ancestor)" }, { 1, "(not $moment and $ancestor or nil)" },
}

kinds.getter = {
  leaves = { { 3, "constant($number)" }, { 1, "function() return tick end" }, { 2, "constant(@num)" } },
  { 2, "constant($num)" }, { 1, "(function(a, b) return function() return a $operator b end end)($num, $number)" },
  { 1, "(function(a) return function() return function() return a end end end)($num)()" },
  { 1, "(function(t) return function() return t.x end end)({ x = $num })" },
}

kinds.arguments = {
  leaves = { { 1, "$number" }, { 1, "" } },
  { 2, "$num" }, { 3, "$num, $num" }, { 1, "$num, $num, $num, $num" }, { 3, "..." }, { 2, "$num, ..." },
  { 1, "table.unpack(@list, 1, $int % 3)" }, { 1, "@spread($arguments)" }, { 1, "string.byte(@str, 1, 3)" },
}

-- A call of one of the program's own functions, of which the rest would make too few.
kinds.call = {
  leaves = {
    { 1, "$num" }, { 4, "@func($num, $num)" }, { 4, "@compute($int, $num)" }, { 4, "@counter($int, $int)" },
    { 4, "@triple($num, $holder)" }, { 4, "(@spread($arguments) or 0)" }, { 4, "@recursive($int % 6, $num)" },
    { 2, "@object:$method($num)", level = 2 },
  },
}

-- What functions return. A call that stands alone is a tail call.
kinds.single = { leaves = { { 1, "$num" } } }
kinds.three = { leaves = { { 1, "$num, $int, $short" } } }
kinds.tail = {
  leaves = { { 1, "$num" } },
  { 1, "@compute($int, $num)" }, { 1, "@func($num, $num)" }, { 1, "@object:$method($num)" }, { 1, "math.abs($num)" },
}

local function choices(...)
  local leaves = {}
  for i, template in ipairs({ ... }) do leaves[i] = { 1, template } end
  return { leaves = leaves }
end

-- True only late in a program's life, when its code is hot.
kinds.moment = choices(
  "(tick >= $round)", "(tick == $round)", "(tick > $round and tick % 3 == 0)", "(tick == $round and @index == 2)",
  "(tick >= $round and @index > 2)")

kinds.small = choices("1", "0", "1", "2", "3", "4", "5", "7", "10", "31", "64", "127", "200", "1000", "(-1)", "(-6)")
kinds.edge = choices(
  "math.maxinteger", "math.mininteger", "0x7fffffffffffffff", "0x7fffffff", "0x80000000", "(-0x80000001)",
  "0xffffffff", "0x100000000", "0x20000000000001", "0x4000000000000000", "63", "(-64)", "0")
kinds.fraction = choices("0.5", "1.0", "1.5", "2.0", "0.25", "(-0.75)", "3.0", "0.1", "100.0", "0.0")
kinds.number = choices("$small", "$fraction")
kinds.unusual = choices(
  "$fraction", "$fraction", "$small", "$edge", "(0/0)", "math.huge", "(-math.huge)", "(-0.0)", "0x1p53", "0x1p63",
  "(-0x1p63)", "1e308", "5e-324")
kinds.wrong = choices("nil", "false", "'12'", "'0x1p4'", "'text'", "{}", "print")
kinds.thrown = choices("$text", "$small", "{ $small }", "'from the caller', 2", "nil")
kinds.divisor = choices("3", "2", "7", "8", "10", "256", "1000", "65521", "(-1)", "(-4)", "(-5)", "0x100000001")
kinds.exponent = choices("2", "0.5", "3", "(-1)", "0")
kinds.position = choices("1", "2", "-1", "-3", "0", "5", "100", "@index", "@int")
kinds.text = choices(
  "'alpha'", "''", "'a'", "'k1'", "'10'", "'one two 3'", "'x\\0y'", "'a text that is too long to be a short string'")
kinds.pattern = choices("'%a+'", "'%d'", "'a'", "'^.'", "'[^e]$'", "'%s*%w'")
kinds.type = choices("'number'", "'nil'", "'string'", "'table'", "'boolean'", "'function'")
kinds.name = choices("'k1'", "'k2'", "'x'", "('k' .. @int % 12)", "('k' .. tick % 40)")
kinds.key = choices(
  "1", "2", "3.0", "@index", "@index", "(@int % 24)", "(tick % 70)", "(@int % 16 / 2)", "(@int % 8 - 4)")
kinds.extra = choices("a", "b", "c")
kinds.field = choices("'x'", "'a'", "(tick % 2 == 0 and 'y' or 'b')", "string.char(97 + @int % 3)")
kinds.inherited = choices("x", "x", "y", "n", "a")
kinds.method = choices("first", "second")
kinds.operator = choices("+", "-", "*", "/")
kinds.comparison = choices("<", "<=", ">", ">=", "==", "~=")
kinds.rounding = choices("floor", "ceil", "abs")
kinds.real = choices("sin", "cos", "exp", "log", "sqrt")

return kinds
