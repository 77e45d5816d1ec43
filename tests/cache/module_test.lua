-- Loading through the apolune module.
local apolune = require "apolune"
local expect = require "support.expect"

local text = "local a, b = ...\nreturn (x or 0) + a * b\n"
local data = apolune.dumpcache(load(text))

do -- code-cache data
  assert(expect.counted("cache.data_read", function()
    expect.results(select("#", apolune.loadcached(text, data, "=fresh name")))(1)
  end) == 1)
  expect.results(apolune.loadcached(text, data, "=t", "t", { x = 100 })(6, 7))(142)
  expect.results(apolune.loadcached(text)(6, 7))(42)
  expect.error("named:2:", apolune.loadcached(text, data, "=named"))

  local loaded, refusal = apolune.loadcached("return 1", data)
  expect.results(loaded(), refusal)(1, "made from other text")
  expect.results(select(2, apolune.loadcached(text, data:sub(1, -2))))("truncated")
  expect.results(apolune.loadcached("return +", data))(load("return +"))
  expect.results(apolune.loadcached(text, data, "=t", "b"))(load(text, "=t", "b"))

  expect.error("not loaded from text", apolune.dumpcache, print)
  expect.error("not loaded from text", apolune.dumpcache, load(string.dump(loaded)))
  expect.error("function expected", apolune.dumpcache, text)
end

local function in_pieces(chunk, ...)
  local job = apolune.startload(...)
  for at = 1, #chunk, 5 do job:feed(chunk:sub(at, at + 4)) end
  return job
end

do -- a background load gives what `load` would
  expect.results(in_pieces(text):finish({ x = 1 })(2, 3))(7)
  expect.results(in_pieces(text, "=t", "t", data):finish()(2, 3))(6)
  expect.results(select(2, in_pieces("return 2", "=t", "t", data):finish()))("made from other text")
  expect.results(select(2, in_pieces(text, "=t", "t", "junk"):finish()))("not code-cache data")
  expect.results(in_pieces(""):finish()())()
  local binary = string.dump(load(text))
  expect.results(in_pieces(binary):finish()(2, 4))(8)
  for _, chunk in ipairs { "x = = 1\ny = 2\n", "x = [[\n\n", "goto a\n\n", binary:sub(1, 40) } do
    expect.results(in_pieces(chunk, "=bad"):finish())(load(chunk, "=bad"))
  end
  expect.results(in_pieces(binary, "=b", "t"):finish())(load(binary, "=b", "t"))
  expect.results(in_pieces(text, "=t", "b"):finish())(load(text, "=t", "b"))
end

do -- it is ready only after its last piece, unless it has found an error before that
  local job = apolune.startload():feed("return 1\n + 1\n")
  assert(not job:poll())
  job:feed("+ 1", true)
  expect.error("has had its last piece", job.feed, job, "")
  repeat until job:poll()
  expect.results(job:finish()())(3)
  expect.error("finished or cancelled", job.finish, job)

  job = apolune.startload("=early"):feed("x = 1\nx = = 2\nx =")
  repeat until job:poll()
  expect.results(job:feed(" 3"):finish())(nil, "early:2: unexpected symbol near '='")
end

do -- cancelling, also by leaving a scope or by becoming garbage
  local job = apolune.startload():feed(text)
  job:cancel()
  job:cancel()
  expect.error("finished or cancelled", job.poll, job)
  do
    local scoped <close> = apolune.startload():feed(text, true)
    job = scoped
  end
  expect.error("finished or cancelled", job.feed, job, "")
  apolune.startload():feed(text)
  collectgarbage()
end

do -- a script in the cache is as deep as ever
  local deep = "return " .. ("("):rep(150) .. "1" .. (")"):rep(150)
  local kept = assert(load(deep))
  local function load_below(levels)
    if levels == 0 then return select(2, load(deep)) or "loaded" end
    return (("x"):gsub("x", function() return load_below(levels - 1) end))
  end
  assert(load_below(100):find("overflow"))
  expect.results(load_below(1), kept())("loaded", 1)
end
