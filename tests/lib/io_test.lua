-- The io library.
local expect = require "support.expect"
local results = expect.results
local path = os.tmpname()

local function holding(text)
  local file = io.tmpfile()
  file:write(text):seek "set"
  return file
end

-- Handles
local file = assert(io.open(path, "w+b"))
assert(tostring(file):find "^file %(0x%x+%)$")
results(io.type(file), file:close(), io.type(file), tostring(file), io.type {})(
  "file", true, "closed file", "file (closed)", nil)
expect.error("attempt to use a closed file", file.read, file)
expect.error("(FILE* expected, got table)", file.read, {})
results(io.stdout:close())(nil, "cannot close standard file")
results(io.type(io.stdout), getmetatable(file).__name)("file", "FILE*")
results(io.open(path .. "/x"))(nil, path .. "/x: Not a directory", 20)
for _, mode in ipairs { "", "rw", "rb+", "+", "r+bk" } do expect.error("(invalid mode)", io.open, path, mode) end
-- The results of using a file in a way that its mode forbids. musl refuses without setting errno.
local function refused(...)
  if expect.is_musl then return results(...)(nil, "(no extra info)", 0) end
  results(...)(nil, "Bad file descriptor", 9)
end
do
  local scoped <close> = assert(io.open(path))
  file = scoped
  local outcome = table.pack(file:write "x")
  refused(table.unpack(outcome, 1, 3))
  results(table.unpack(outcome, 4, outcome.n))(table.unpack(expect.by_version({}, { 0 }))) -- the bytes written
end
results(io.type(file))("closed file")
io.open(path, "w"):write "flushed by the finalizer"
collectgarbage()
results(io.lines(path)())("flushed by the finalizer")

-- Writing and seeking
file = io.tmpfile()
results(file:write(1, " ", 2.0, " ", -0.5, " ", 1e100, " ", math.mininteger, " a\0b"), file:flush())(file, true)
local written = expect.by_version("1 2", "1 2.0") .. " -0.5 1e+100 -9223372036854775808 a\0b"
results(file:seek(), file:seek("end", -1), file:seek "set")(#written, #written - 1, 0)
results(file:read "a")(written)
results(file:seek("set", -1))(nil, "Invalid argument", 22)
results(file:setvbuf "no", file:setvbuf("full", 100))(true, true)
expect.error("(string expected, got table)", file.write, file, {})

-- Formats
results(holding "one\ntwo\nthree":read("l", "*L", 2, 0, "a", "a", 0, "l"))("one", "two\n", "th", "", "ree", "", nil)
results(holding "\n":read("l", "l"))("", nil)
results(holding " 12\n-0x.8p1 +.5e1 0x10 1.e":read("n", "n", "n", "n", "n"))(12, -1.0, 5.0, 16, nil)
for text, rest in pairs { ["0xg"] = "g", ["-e1"] = "e1", ["1e+x"] = "x", [".\0"] = "\0", [("1"):rep(203)] = "111" } do
  file = holding(text)
  results(file:read "n", file:read "a")(nil, rest)
end
results(holding(("0"):rep(199) .. "7 "):read "n")(7)
expect.error("(invalid format)", file.read, file, "x")
refused(assert(io.open(path, "a")):read())

-- Lines and counts of every length near the sizes of the buffers, with zero bytes anywhere.
math.randomseed(54)
for _, around in ipairs { 2, 255, 510, 2048, 4096, 70000 } do
  for length = around - 2, around + 2 do
    local zero_at = math.random(0, length)
    local line = (("x"):rep(zero_at) .. "\0" .. ("y"):rep(length)):sub(1, length)
    file = holding(line .. "\n" .. line .. "\n!" .. line)
    results(file:read("l", "L", "L", "l"))(line, line .. "\n", "!" .. line, nil)
    file:seek "set"
    results(file:read(length + 1, "a"))(line .. "\n", line .. "\n!" .. line)
    file:close()
  end
end

-- The default files
results(io.input(), io.output())(io.stdin, io.stdout)
file = io.output(path)
results(io.write("1 2\n", 3, " 4\nend"), io.flush(), io.close())(file, true, true)
expect.error("default output file is closed", io.write, "x")
io.output(io.stdout)
io.input(path)
results(io.read("n", "L"))(1, " 2\n")
for line in io.lines() do file = line end
results(file, io.type(io.input()))("end", "file")
io.input(io.stdin)
expect.error("cannot open file '" .. path .. "/x' (Not a directory)", io.input, path .. "/x")

-- Iterators
local step, _, _, owned = io.lines(path, "n", "n")
results(step())(1, 2)
results(step())(3, 4)
results(step())()
results(io.type(owned))("closed file")
expect.error("file is already closed", step)
expect.error("Is a directory", io.lines "/")
file = holding "a"
for _ in file:lines() do results(io.type(file))("file") end
results(io.type(file))("file")
local formats = { ("L"):rep(251):byte(1, -1) }
assert(file:lines(table.unpack(formats, 1, 250)))
expect.error("(too many arguments)", file.lines, file, table.unpack(formats))

-- Processes
local pipe = io.popen("cat > " .. path, "w")
results(pipe:write "piped":close())(true, "exit", 0)
pipe = io.popen("cat " .. path .. "; exit 3")
results(pipe:read "a", pipe:close())("piped", nil, "exit", 3)
results(#io.popen("head -c 100000 /dev/zero"):read "a")(100000)
expect.error("(invalid mode)", io.popen, "true", "r+")
os.remove(path)

do -- Lines of any length, with zeros in them, come back as written however the stream is buffered.
  math.randomseed(16)
  for _, buffering in ipairs { "no", "full" } do
    local file <close> = io.tmpfile()
    file:setvbuf(buffering)
    local lines = {}
    for i, length in ipairs { 0, 1, 766, 767, 768, 769, 1535, 1536, 4095, 4096, 9000, 0, 3 } do
      lines[i] = (math.random(2) == 1 and "\0" or "x"):rep(length)
    end
    file:write(table.concat(lines, "\n")):seek "set"
    for i, line in ipairs(lines) do
      assert(file:read(i % 2 == 0 and "L" or "l") == (i % 2 == 0 and line .. "\n" or line))
    end
    assert(not file:read())
  end
end
