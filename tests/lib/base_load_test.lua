-- load, loadfile and dofile.
local expect = require "support.expect"
local results = expect.results

local function reader_of(...)
  local pieces = { ... }
  return function() return table.remove(pieces, 1) end
end

results(load "return ..."(1, 2))(1, 2)
results(load(reader_of("return ", 4, "2", "", "ignored"))())(42)
results(load("return x", "", "t", { x = 5 })())(5)
results(load("return _ENV", "", "t", nil)())(nil)
results(load(reader_of "return _ENV")())(_G)
results(load(string.dump(function() return 3 end), "", "b", {})())(3)
results(load "x =")(nil, [[[string "x ="]:1: unexpected symbol near <eof>]])
results(load(reader_of "?"))(nil, "(load):1: unexpected symbol near '?'")
results(load("return", "=name", "b"))(nil, "attempt to load a text chunk (mode is 'b')")
results(pcall(load, function() error(reader_of) end))(true, nil, reader_of)
assert(select(2, load(reader_of {})):find "reader function must return a string")
expect.error("(function expected, got table)", load, {})

local path = os.tmpname()
local function write(text)
  local file <close> = assert(io.open(path, "wb"))
  file:write(text)
  return path
end

local line_probe = "return debug.getinfo(1, 'l').currentline"
results(dofile(write("\xEF\xBB\xBF#!shebang\n" .. line_probe)))(2)
results(dofile(write("#" .. ("x"):rep(40000) .. "\n" .. line_probe)))(2)
results(dofile(write "#only a comment"))()
results(dofile(write("#\n" .. string.dump(load(line_probe)))))(1)
results(loadfile(write "return x", "t", { x = "own" })())("own")
results(loadfile(path, "b"))(nil, "attempt to load a text chunk (mode is 'b')")

local resume = coroutine.wrap(dofile)
results(resume(write "return coroutine.yield 'out', nil"))("out")
results(resume "in")("in", nil)

os.remove(path)
results(loadfile(path))(nil, "cannot open " .. path .. ": No such file or directory")
assert(select(2, loadfile "/"):find "^cannot read /")
expect.error("cannot open", dofile, path)
