-- Namespaces and calls. agreement_test.sh checks how values are passed against GCC.
local apolune = require "apolune"
local ffi = require "apolune.ffi"
local expect = require "support.expect"

ffi.cdef [[
  extern int callees_counter;
  extern const double callees_constants[2];
  int callees_count(void), callees_exchange_errno(int), nowhere(void);
  complex float callees_swap(complex float);
  typedef struct { long whole; double part; } Mixed;
  double callees_add_mixed(double, long, long, long, long, long, Mixed);
  size_t length_of(const char *) asm("str" "len");
  int snprintf(char *, size_t, const char *, ...);
  long double fabsl(long double);
  double fabs(double);
  enum { ANSWER = 42 };
]]
local C, path = ffi.C, assert(package.searchpath("callees", package.cpath))
local callees = ffi.load(path)

do -- Functions, variables and constants.
  assert(C.length_of "four" == 4 and rawequal(C.length_of, C.length_of) and callees.ANSWER == 42)
  callees.callees_counter = 10
  expect.results(callees.callees_count(), callees.callees_counter, callees.callees_constants[1])(11, 11, 1.5)
  for _, name in ipairs { "callees_constants", "callees_count", "ANSWER" } do
    expect.error("attempt to write to constant location", function() callees[name] = 1 end)
  end
  expect.error("cannot convert 'string' to 'int'", function() callees.callees_counter = "x" end)
  expect.error("missing declaration for symbol 'undeclared'", function() return C.undeclared end)
  expect.error("cannot resolve symbol 'nowhere'", function() return C.nowhere end)
end

do -- Libraries.
  expect.error("libnowhere.so", ffi.load, "nowhere")
  expect.error("zero byte", ffi.load, "m\0")
  expect.error("cannot resolve symbol", function() return C.callees_count end)
  local count = ffi.load(path, true).callees_count
  collectgarbage()
  assert(count() == 12 and C.callees_count() == 13)

  -- A library may be a linker's script, as glibc's libm.so is. musl's complaint does not name the file first.
  local script = os.tmpname()
  assert(io.open(script, "w")):write("/* GNU ld script */\nGROUP ( ", path, " other )\n", (" "):rep(100)):close()
  local is_loaded, library = pcall(ffi.load, script)
  os.remove(script)
  assert(expect.is_musl or is_loaded and library.callees_counter == 13)
end

do -- Bad calls.
  expect.error("wrong number of arguments", C.length_of)
  expect.error("wrong number of arguments", C.length_of, "a", "b")
  expect.error("bad argument #1 to a C function (cannot convert 'boolean' to 'const char *')", C.length_of, true)
  expect.error("bad argument #4 to a C function", C.snprintf, nil, 0, "", {})
  expect.error("too many arguments", C.snprintf, nil, 0, "", table.unpack({}, 1, 125))
  expect.error("cannot pass or return 'long double' by value", C.fabsl, 1)
  expect.error("attempt to call a null pointer", ffi.cast("void (*)(void)", nil))
  expect.error("calls_test.lua:", function() C.length_of(1) end)
end

do -- A variable argument keeps its type.
  local text = ffi.new "char[64]"
  assert(expect.counted("ffi.libffi_calls", function()
    C.snprintf(text, 64, "%lld %g %g %d %s", 1 << 40, 2.0, ffi.new("float", 0.5), ffi.new("short", -3), "end")
  end) == 0)
  assert(ffi.string(text) == "1099511627776 2 0.5 -3 end")
end

for round = 1, 100 do -- Only calls and `ffi.errno` change what that gives.
  ffi.errno(round)
  assert(callees.callees_exchange_errno(round + 1) == round)
  assert(not io.open "/no/such/file" and ffi.errno() == round + 1)
end

if expect.has_libffi then
  assert(expect.counted("ffi.libffi_calls", function()
    local swapped = callees.callees_swap(ffi.new("complex float", 1, 2))
    expect.results(swapped.re, swapped.im)(2.0, 1.0)
    assert(callees.callees_add_mixed(100, 1, 1, 1, 1, 1, { 10, 0.25 }) == 115.25)
  end) == 2)
else
  expect.error("this needs libffi.so.8", callees.callees_swap, 1)
end

do -- A snapshot keeps declarations, libraries and the functions that were found in them.
  local snapshot = apolune.snapshot(function(file)
    local own = require "apolune.ffi"
    own.cdef "int abs(int), callees_count(void); extern int callees_counter;"
    package.loaded.binding = { abs = own.C.abs, library = own.load(file) }
    assert(package.loaded.binding.library.callees_counter == 13)
  end, path)
  expect.results(apolune.spawn({ snapshot = snapshot }, function()
    local binding = require "binding"
    return binding.abs(-3), binding.library.callees_count(), binding.library.callees_counter
  end):join())(true, 3, 14, 14)
end

do -- A call that blocks holds up no patch. The other isolate has met the table, and is in `read`.
  local declarations = "int pipe(int *), close(int); long read(int, void *, size_t), write(int, const void *, size_t);"
  ffi.cdef(declarations)
  local requests, replies, byte = ffi.new "int[2]", ffi.new "int[2]", ffi.new "char[1]"
  assert(C.pipe(requests) == 0 and C.pipe(replies) == 0)
  local shared, rounds = apolune.publish("rounds", { round = 0 }), 30
  local reader = apolune.spawn(function(input, output)
    local own = require "apolune.ffi"
    own.cdef(declarations)
    local buffer = own.new "char[1]"
    for round = 1, rounds do
      assert(own.C.write(output, "r", 1) == 1 and own.C.read(input, buffer, 1) == 1 and shared.round == round)
    end
  end, requests[0], replies[1])
  for round = 1, rounds do
    assert(C.read(replies[0], byte, 1) == 1)
    apolune.patch(shared, { round = round })
    assert(C.write(requests[1], "p", 1) == 1)
  end
  assert(reader:join())
end
