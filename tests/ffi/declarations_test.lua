-- The parser of C declarations. agreement_test.sh checks layouts and expressions against GCC.
local ffi = require "apolune.ffi"
local expect = require "support.expect"

local function text_of(...) return tostring(ffi.typeof(...)):match "^ctype<(.*)>$" end

do -- Declarators, and the text of a type.
  for given, written in pairs {
    ["long unsigned int"] = "uint64_t", ["short"] = "short", ["__int64"] = "int64_t", ["_Bool"] = "bool",
    ["int const *volatile const *"] = "const int *const volatile *",
    ["int *[3]"] = "int *[3]", ["int (*)[3]"] = "int (*)[3]",
    ["int (*(*[1][2])[3][4])[5][6]"] = "int (*(*[1][2])[3][4])[5][6]",
    ["int ((([4])))[5]"] = "int [4][5]", ["const int[?]"] = "const int [?]", ["int[]"] = "int []",
    ["void *(__stdcall *const)(int, ...)"] = "void *(*const)()", ["int (int)"] = "int ()",
    ["complex float (*(void))[2]"] = "complex float (*())[2]", ["_Complex"] = "complex",
    ["int (&)[3]"] = "int (&)[3]", ["__typeof__(1l) *"] = "int64_t *",
    ["float __attribute__((mode(V4SF)))"] = "float __attribute__((vector_size(16)))",
  } do
    assert(text_of(given) == written, given)
  end
end

do -- Types are interned, but each struct with no name is new.
  assert(rawequal(ffi.typeof "const long [2][3]", ffi.typeof("$ const [2]", ffi.typeof "int64_t[3]")))
  assert(rawequal(ffi.typeof "int (*)(const int n, int a[n], int f())", ffi.typeof "int(*)(int, int *, int (*)())"))
  assert(not rawequal(ffi.typeof "struct { int a; }", ffi.typeof "struct { int a; }"))
end

do -- A text is parsed once, and the types of texts that are not used again are collected.
  assert(expect.counted("ffi.parses", function() for _ = 1, 10 do ffi.sizeof "double[77]" end end) == 1)
  local weak = setmetatable({ ffi.typeof("int[$]", 123), (ffi.typeof "struct { int b[5]; }") }, { __mode = "v" })
  collectgarbage()
  collectgarbage()
  assert(next(weak) == nil)
end

do -- Completing a struct completes what was made from it.
  ffi.cdef "struct late; typedef const struct late constant_late, *late_pointer;"
  assert(ffi.sizeof "constant_late" == nil)
  ffi.cdef "struct late { late_pointer next; int value; }"
  assert(ffi.sizeof "constant_late" == 16)
  local first, second = ffi.new "struct late", ffi.new("struct late", nil, 7)
  first.next = second
  assert(first.next.value == second.value)
end

do -- Constants.
  ffi.cdef [[
    enum colour { RED, GREEN = 'a', BLUE __attribute__((deprecated("no"))), };
    static const unsigned char WRAPPED = 256 + 7;
    struct scoped { static const int LENGTH = 3; enum { INNER = LENGTH * 2 }; int items[INNER]; } *some;
    enum { SKIPPED = 0 && 1 / 0, CHOSEN = 1 ? 2 : 1 % 0, MEASURED = sizeof some->items[0] + some->LENGTH };
    _Static_assert(__builtin_offsetof(struct scoped, items[2]) == 8, "two" " ints");
  ]]
  local C = ffi.C
  expect.results(C.RED, C.BLUE, C.WRAPPED, C.INNER, C.SKIPPED, C.CHOSEN, C.MEASURED)(0, 98, 7, 6, 0, 2, 7)
  assert(ffi.sizeof "struct scoped" == 24 and ffi.typeof "struct scoped".LENGTH == 3)
  expect.error("missing declaration for symbol 'LENGTH'", function() return C.LENGTH end)
end

do -- What is passed over.
  ffi.cdef("\xef\xbb\xbf# 1 \"file.h\"\r\n#pragma once\r\ntypedef un\\\r\nsigned joined; // a \\\n comment\r\n" .. [[
    static inline int body(int n) { if (n) { return '}' + "\"}"[0] * 1.5e+3f; } return 0; };;
    typedef int size_t, joined; typedef unsigned char bool;
    __extension__ __declspec(dllimport) extern void __cdecl ignored(char *__restrict) __attribute__((nonnull(1),));
    __declspec(align(16)) struct microsoft { __int8 small; int *__ptr32 narrow; };
  ]])
  expect.results(text_of "joined", text_of "size_t", text_of "bool")("unsigned int", "uint64_t", "bool")
  expect.results(ffi.alignof "struct microsoft", ffi.offsetof("struct microsoft", "narrow"))(16, 4)
end

do -- Parameters.
  local matrix = ffi.typeof("struct { $ $[$][$]; }", ffi.new "short", "int", 2, 3.0)
  assert(ffi.sizeof(matrix) == 12 and ffi.offsetof(matrix, "int") == 0)
  ffi.cdef("typedef $ *$;", matrix, "matrix_pointer")
  assert(ffi.typeof "matrix_pointer" == ffi.typeof("$ *", matrix))
  expect.error("no argument is left near '$'", ffi.typeof, "int[$]")
  expect.error("an argument has no '$'", ffi.typeof, "int", 1)
  expect.error("must be a type, a name or an integer", ffi.typeof, "int[$]", 1.5)
  expect.error("declaration specifier expected near '$'", ffi.typeof, "$", "int")
end

for text, message in pairs {
  ["int a;\r\n\\\n/*\n*/ unknown b;"] = "declaration specifier expected near 'unknown' at line 4",
  ["int a; int b"] = "';' expected near '<eof>' at line 1",
  ["\n#define X 1"] = "the text must be preprocessed near '#define' at line 2",
  ["/* open"] = "unfinished comment near '/*'", ["int a['b];"] = "unfinished literal",
  ["int \0;"] = "name expected near '?'", ["int a[08];"] = "malformed integer near '08'",
  ["int a[1/0];"] = "expression has no constant value near '1'", ["int a[-1];"] = "invalid length of array",
  ["int a[nothing];"] = "undeclared name near 'nothing'", ["long char a;"] = "invalid combination",
  ["struct late { int other; };"] = "attempt to redefine a type near 'late'",
  ["union late *a;"] = "attempt to redefine a type", ["enum { RED };"] = "attempt to redefine a name near 'RED'",
  ["struct own { struct own { int a; } b; };"] = "attempt to redefine a type near 'own'",
  ["struct own { struct own inner; };"] = "size of field is unknown near 'inner'",
  ["struct own { int a[?], b; };"] = "only an array at the end of a struct",
  ["struct own { int a : 33; };"] = "invalid width of bit field near '33'",
  ["struct own { float a : 3; };"] = "a bit field must be an integer",
  ["int a(void)[2];"] = "a function cannot return", ["int a(int, void);"] = "a parameter cannot be void",
  ["int &*a;"] = "nothing can point to a reference", ["static const double A = 1;"] = "a constant must be",
  ["int a __attribute__((aligned(3)));"] = "invalid alignment", ["_Static_assert(0, \"\");"] = "assertion failed",
  ["int a(void) { {"] = "'}' expected near '<eof>'",
} do
  expect.error(message, ffi.cdef, text)
end

do -- A faulty text declares nothing, and completes nothing.
  ffi.cdef "struct half; typedef const struct half *half_pointer;"
  local text = [[struct half { int a[%d]; }; typedef struct half pair[2]; enum { HALF = %d };
    int half_abs(int) asm("%s"); union half_tag;]]
  expect.error("at line 2", ffi.cdef, text:format(1, 1, "missing") .. " fault")
  assert(ffi.sizeof "struct half" == nil and ffi.sizeof "const struct half" == nil)
  assert(not pcall(ffi.typeof, "pair") and not pcall(function() return ffi.C.HALF end))
  ffi.cdef((text:format(3, 2, "abs"):gsub("union", "struct")))
  expect.results(ffi.sizeof "pair", ffi.C.HALF, ffi.C.half_abs(-4))(24, 2, 4)
  assert(ffi.cast("half_pointer", ffi.new("pair", { { { 1, 2, 3 } } })).a[2] == 3)
end

do -- A message handler sees nothing of a faulty text, and what it declares itself stays.
  ffi.cdef "struct handled;"
  local _, seen = xpcall(ffi.cdef, function()
    local is_seen = ffi.sizeof "struct handled" or pcall(ffi.typeof, "handled_name")
    pcall(ffi.cdef, "struct handled { short n; }; typedef char handled_name;")
    return is_seen
  end, "struct handled { int n; }; typedef int handled_name; @")
  expect.results(seen, ffi.sizeof "struct handled", ffi.sizeof "handled_name")(false, 2, 1)
end

do -- The limits of docs/limits.md.
  local function nested(before, middle, after, count) return before:rep(count) .. middle .. after:rep(count) end
  for _, text in ipairs {
    "int[" .. nested("(", "1", ")", 300) .. "]", "int[" .. nested("-", "1", "", 300) .. "]",
    "int[" .. nested("1?", "1", ":1", 300) .. "]", nested("struct {", "int a;", "} b;", 300),
    "int " .. nested("(", "*", ")", 300), nested("int (*)(", "int", ")", 300), "int" .. ("*"):rep(300),
    nested("__typeof__(", "int", ")", 300), nested("int __attribute__((aligned(sizeof(", "int", "))))", 300),
    "int" .. ("[1]"):rep(65),
  } do
    expect.error("nested too deeply", ffi.typeof, text)
  end
  assert(ffi.sizeof("char[" .. nested("(", "2", ")", 60) .. "]" .. ("[1]"):rep(63)) == 2)
  assert(ffi.sizeof "char[0x7fffffff]" == 0x7fffffff)
  expect.error("type is too large", ffi.typeof, "short[0x40000000]")
  expect.error("type is too large", ffi.typeof, "struct { char a[0x7fffffff], b; }")
  assert(ffi.typeof("void (" .. ("int,"):rep(126) .. "int)"))
  expect.error("too many parameters", ffi.typeof, "void (" .. ("int,"):rep(127) .. "int)")
  local record = ffi.typeof("struct { char " .. ("a,"):rep(127) .. "a; }")
  expect.error("too many fields", ffi.typeof, "struct { " .. ("__typeof__($);"):rep(129) .. "}",
    table.unpack(setmetatable({}, { __index = function() return record end }), 1, 129))
end
