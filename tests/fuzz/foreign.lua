-- C data, as templates (see writer.lua). Only Apolune has the FFI, so its interpreter is the reference.
--
-- Every index is masked, so no program leaves its arrays. The bytes of a float are never read as
-- anything else, since the sign of a NaN would show. The kinds are:
--   cnum      a number that has come from C
--   cvector   a Vector; after a surprise perhaps a Twin, which has the same layout and other methods
--   cpointer  points into `words`, with at least four more after it
--   carray    an array of 16 numbers, or a pointer to one
--   cmixed    a Mixed, a reference to one or a pointer to one
local kinds = {}

local function choices(text)
  local leaves = {}
  for word in text:gmatch "%S+" do leaves[#leaves + 1] = { 1, word } end
  return { leaves = leaves }
end

kinds.cinteger = choices "int8_t uint8_t int16_t uint16_t int32_t uint32_t int64_t uint64_t"
kinds.creal = choices "float double"
kinds.cscalar = { leaves = { { 3, "$cinteger" }, { 1, "$creal" } } }
kinds.cfield = choices "a b c d e f g h i j k"
kinds.cwide = choices "int64_t uint64_t"
kinds.cindex = { leaves = { { 2, "$small & 15" }, { 4, "$int & 15" }, { 2, "tick & 15" }, { 1, "(tick & 7) + 0.5" } } }

kinds.cstate = { leaves = { { 1, [[
local ffi = require "apolune.ffi"
if not pcall(ffi.typeof, "Link") then ffi.cdef [=[
  typedef struct Link { struct Link *next; int value; } Link; enum Colour { RED, GREEN = 5, BLUE };
  long labs(long); int toupper(int); double fdim(double, double); float fmaxf(float, float);
  size_t strlen(const char *); void *memchr(const void *, int, size_t); void *memset(void *, int, size_t);
  int snprintf(char *, size_t, const char *, ...); long strtol(const char *, char **, int); uint16_t htons(uint16_t);
  void qsort(void *, size_t, size_t, int (*)(const int *, const int *));
]=] end
local C, layout, Vector, Twin = ffi.C, "struct { $creal x, y; }"
local Mixed = ffi.typeof [=[struct { $cinteger a; $cinteger b; $cinteger c; $cscalar d; int e : 5; unsigned f : 11;
  int64_t g : 33; $creal h; volatile int i; const int j; union { int32_t k; int8_t l; }; bool flag; enum Colour colour;
  struct { int16_t x, y; } inner; int32_t *pointer; }]=]
Vector = ffi.metatype(layout, {
  __add = function(a, b) return Vector(a.x + b.x, a.y + b.y) end,
  __mul = function(a, b) if type(a) == "number" then a, b = b, a end return Vector(a.x * b, a.y * b) end,
  __unm = function(a) return Vector(-a.x) end, __len = function(a) return a.x - a.y end,
  __eq = function(a, b) return a.x == b.x end, __lt = function(a, b) return a.y < b.y end,
  __call = function(a, k) return a.x * k end, __index = { dot = function(a, b) return a.x * b.x + a.y * b.y end },
})
Twin = ffi.metatype(layout, {
  __new = function(Type, x, y) return ffi.new(Type, y, x) end, __add = function(a, b) return Twin(a.x - b.x, 1) end,
  __index = function(a, key) return function() return a.y + #key end end, __newindex = function(a, _, v) a.x = v end,
})
local numbers, words, text = ffi.new "$cscalar[16]", ffi.new "int32_t[16]", ffi.new "char[32]"
local mixed, mixes, vectors = Mixed(), ffi.new(ffi.typeof("$[4]", Mixed)), ffi.new(ffi.typeof("$[4]", Vector))
local readable, place, links = ffi.cast(ffi.typeof("const $ *", Mixed), mixes), Vector(1, 2), ffi.new "Link[6]"
for i = 0, 5 do links[i].next, links[i].value = i < 5 and links + i + 1 or nil, i end
local comparing = 0
local compare = ffi.cast("int (*)(const int *, const int *)", function(a, b)
  comparing = comparing + 1
  if comparing % 53 == 0 then error "unordered" end
  mixed.a = comparing
  return a[0] < b[0] and -1 or a[0] > b[0] and 1 or 0
end)
ffi.gc(compare, compare.free) -- a finalizer in Lua would shift the count hook whenever it ran]] } } }

kinds.creport = { leaves = { { 1, [[
for i = 0, 15 do note(numbers[i], words[i]) end
for i = 0, 3 do note(vectors[i].x, vectors[i].y, mixes[i].a, mixes[i].d, mixes[i].e, mixes[i].f, mixes[i].g) end
note(place.x, place.y, mixed.a, mixed.b, mixed.c, mixed.h, mixed.k, mixed.flag, mixed.inner.y, ffi.string(text))]] } } }

kinds.carray = {
  leaves = { { 4, "numbers" }, { 3, "words" } },
  { 1, "($moment and numbers or words)" }, { 1, "(tick % 2 == 0 and numbers or words + 0)" },
  { 2, "ffi.cast('uint8_t *', $cpointer)" }, { 1, "ffi.cast('int16_t *', words)" },
}

kinds.cpointer = {
  leaves = { { 3, "(words + ($int & 7))" }, { 1, "(3 + words)" }, { 1, "(words + 9 - 2)" }, { 1, "(words + 0)" } },
  { 1, "($bool and $cpointer or $cpointer)" }, { 1, "ffi.cast('int32_t *', ffi.cast('uintptr_t', $cpointer))" },
  { 1, "(mixed.pointer ~= nil and mixed.pointer or $cpointer)" },
}

kinds.cmixed = {
  leaves = { { 3, "mixed" }, { 3, "mixes[$int & 3]" }, { 1, "(mixes + (tick & 3))" }, { 1, "Mixed($int, $num)" } },
  { 1, "($moment and readable or $cmixed)" }, { 1, "($bool and $cmixed or $cmixed)" },
}

kinds.cvector = {
  leaves = { { 3, "place" }, { 2, "vectors[$int & 3]" }, { 3, "Vector($num, $num)" }, { 1, "ffi.new(Vector, $int)" } },
  { 3, "($cvector + $cvector)" }, { 2, "($cvector * $fraction)" }, { 1, "($number * $cvector)" }, { 1, "(- $cvector)" },
  { 1, "($bool and $cvector or $cvector)" }, { 1, "($moment and Twin($number, 3) or $cvector)" },
}

kinds.cnum = {
  leaves = { { 2, "$num" }, { 2, "$int" }, { 3, "numbers[$cindex]" }, { 1, "readable.inner.x" },
    { 1, "ffi.sizeof(Mixed)" } },
  { 4, "($carray)[$cindex]" }, { 6, "($cmixed).$cfield" }, { 1, "($cmixed).l" }, { 2, "($cpointer)[$int & 3]" },
  { 2, "($cvector).x" }, { 1, "($cvector):dot($cvector)" }, { 1, "(#$cvector)" }, { 1, "($cvector)($small)" },
  { 1, "($cpointer - $cpointer)" }, { 2, "($cnum + $cnum)" }, { 1, "tonumber(ffi.cast('$cscalar', $cnum))" },
  { 1, "tonumber(ffi.new('$cwide', $int) * $cnum - $small)" }, { 1, "ffi.new('$cscalar[3]', $cnum, $cnum)[$int % 3]" },
  { 1, "C.labs($int % 999)" }, { 1, "C.toupper($int & 127)" }, { 1, "C.fdim($cnum, $number)" },
  { 1, "C.fmaxf($int, 0.5)" }, { 1, "C.strlen($str)" }, { 1, "C.htons($cnum)" }, { 1, "tonumber(($cmixed).colour)" },
}

kinds.cbool = {
  leaves = { { 1, "mixed.flag" }, { 1, "(mixed.pointer == nil)" }, { 1, "(mixed.colour == 5)" } },
  { 2, "($cpointer $comparison $cpointer)" }, { 1, "($cvector == $cvector)" }, { 1, "($cvector < $cvector)" },
  { 2, "(ffi.new('$cwide', $int) $comparison $int)" }, { 1, "(ffi.cast('$cinteger', $cnum) > 3)" },
  { 1, "ffi.istype(Vector, $cvector)" }, { 1, "ffi.istype(Mixed, $moment and $any or $cmixed)" },
  { 1, "(C.memchr(words, $small & 3, 16) == $cpointer)" },
}

kinds.cstatement = {
  leaves = { { 4, "note($cnum, $cnum)" }, { 4, "numbers[$cindex] = $cnum" }, { 2, "note($cbool)" } },
  { 3, "local ?p = $carray\n?p[$cindex] = $cnum" },
  { 3, "local ?m = $cmixed\n?m.$cfield = $cnum\nnote(?m.$cfield, ?m.l)" },
  { 2, "local ?p, ?q = $cpointer, $cpointer\n?p[0] = $cnum\n?q[1] = ?p[1] + 1\nnote(?p[0], ?q[0], ?p[1])" },
  { 1, "mixed.flag, mixed.colour = $moment and $cnum or $cbool, $int & 7" },
  { 1, "mixed.pointer = $moment and nil or $cpointer" },
  { 1, "mixes[tick & 3].inner = mixed.inner\nmixed.inner.y = $cnum" }, { 2, "place = $cvector" },
  { 2, "vectors[$int & 3] = $cvector" },
  { 1, "local ?v = $cvector\n?v.x = $cnum\nvectors[0].y = $cnum\nnote(?v.x, ?v.y)" },
  { 1, "local ?v = ffi.new('int32_t[2]', 1, 2)\n"
    .. "local ?p = $bool and ?v + 1 or words\n?p[0] = $cnum\nnote(?v[0], ?v[1])" },
  { 3, "local ?v = $cvector\nfor ?i = 1, 6 do ?v = ?v * 0.5 + $cvector end\nnote(?v.x, ?v.y)" },
  { 2, "local ?v = Vector($number, 1)\nlocal ?w = ?v\nfor ?i = 1, 6 do if $bool then ?w = ?v end\n"
    .. "if ?i % 3 ~= tick % 4 then ?v = Vector(?v.y, $cnum) end end\nnote(rawequal(?v, ?w), ?v.x, ?w.y)" },
  { 2, "local ?v = Vector()\nfor ?i = 1, 6 do ?v = Vector(?v.y + ?i, ?v.x)\n  >loop 6 i:index\nend\nplace = ?v" },
  { 2, "local ?p, ?x = words + 0, 0\n"
    .. "while ?p < words + 7 do ?x = ?x + ?p[0] ?p[1] = $cnum ?p = ?p + 1 end\nnote(?x, ?p - words)" },
  { 2, "local ?p, ?x = links + tick % 4, 0\n"
    .. "while ?p ~= nil do ?x = ?x * 3 + ?p.value + $int ?p = ?p.next end\nnote(?x)" },
  { 1, "local ?h = ffi.new('$cwide', 5)\nfor ?i = 1, 6 do ?h = (?h ~ $int) * 1099511628211 end\nnote(tostring(?h))" },
  { 2, "for ?i = 0, 7 do numbers[?i + 1] = numbers[?i] + $cnum words[?i] = words[15 - ?i] ~ ?i end" },
  { 1, "ffi.fill($cpointer, $int & 15, $int)" }, { 1, "ffi.copy($cpointer, $cpointer, $int & 15)" },
  { 1, "ffi.copy(text, ($str):sub(1, 20))\nnote(ffi.string(text), ffi.string(words, $int & 7))" },
  { 1, "C.memset($cpointer, $int, 4)\nnote(words[3])" },
  { 1, "note(C.snprintf(text, 32, '%ld %.2f %s', $int, $fraction + 0.0, 'x'), ffi.string(text))" },
  { 1, "ffi.errno(0)\nnote(C.strtol($moment and ('9'):rep(30) or '12', nil, 10), ffi.errno())" },
  { 2, "local ?v, ?x = $cvector, mixed.a\n"
    .. "C.qsort($cpointer, $moment and 4 or tick % 2, 4, compare)\nnote(?v.x, ?x, mixed.a)" },
}

return kinds
