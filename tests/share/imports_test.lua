-- In `spawn`, modules and their functions mean the new isolate's own.
local apolune, boxes, Tally = require "apolune", require "boxes", require "share.tally"
local expect = require "support.expect"

local function run(...) return apolune.spawn(...):join() end

local function fails(text, ...)
  local ok, message = run(...)
  assert(not ok and message:find(text, 1, true), message)
end

do -- A C module is opened there, for the sake of any part of it.
  local wrap, unwrap, closure, zero = boxes.wrap, boxes.unwrap, boxes.closure, boxes.zero
  local nested = { [boxes] = { boxes } }
  expect.results(run(function() return boxes.unwrap(boxes.wrap(1)), boxes == package.loaded.boxes end))(true, 1, true)
  expect.results(run(function() return unwrap(wrap(2)) end))(true, 2)
  expect.results(run(function() return closure(zero) end))(true, 0)
  expect.results(run(function() return nested[require "boxes"][1] == require "boxes" end))(true, true)
  expect.results(run(function(f, g) return g(f(3)) end, wrap, unwrap))(true, 3)

  local box = wrap(4)
  expect.error("argument #1.<upvalue box> is a userdata", run, function() return box end)
  fails("argument #1.<upvalue wrap> needs the module 'boxes', which the new isolate cannot load: module 'boxes' not",
    { sandbox = true }, function() return wrap(5) end)
end

Tally.rate = 10
assert(Tally.add(1) == 10)

do -- A Lua module starts afresh there, and its functions agree with it.
  local add = Tally.add
  expect.results(run(function() return add(1), Tally.add(1), Tally.rate end))(true, 1, 2, 1)
  expect.results(run(add, 5))(true, 5)
  expect.results(run(function(object) return Tally.is_instance(object) end, setmetatable({}, Tally)))(true, true)
end

do -- An argument is copied as it is, even if it is a module.
  expect.results(run(function(copy) return copy.add(1), package.loaded["share.tally"] end, Tally))(true, 20, nil)
end

do -- So is a module that the new isolate could not find, and what the program has added to one.
  expect.results(run({ sandbox = true }, function() return Tally.add(1) end))(true, 20)
  local made = { answer = 42 }
  package.loaded.made = made
  expect.results(run(function() return made.answer, package.loaded.made end))(true, 42, nil)
  made.thread = coroutine.running()
  expect.error("argument #1.<upvalue made>.thread is a thread", run, function() return made end)

  local function added() return "added" end
  local queue = apolune.channel()
  Tally.added, Tally.queue = added, queue
  expect.results(run(function() return added(), queue end))(true, "added", queue)
  Tally.queue = nil
end

-- Calls `body` with the name of a file that has that source, and where `require` finds any module.
local function with_module_file(source, body)
  local name, path = os.tmpname(), package.path
  local file = assert(io.open(name, "w"))
  file:write(source)
  file:close()
  package.path = name
  body(name)
  package.path = path
  os.remove(name)
end

do -- A module whose top level is still running is copied, or each isolate would spawn the next.
  local source = [[
    local early = { answer = 42 }
    package.loaded.early = early
    assert(arg, "the new isolate has run the module")
    local function run() return require("apolune").spawn(function() return early.answer end):join() end
    early.direct, early.nested = { run() }, { coroutine.wrap(run)() }]]
  local function check()
    expect.results(table.unpack(package.loaded.early.direct))(true, 42)
    expect.results(table.unpack(package.loaded.early.nested))(true, 42)
    package.loaded.early = nil
  end
  with_module_file(source, function(name)
    require "early"
    check()
    dofile((name:gsub("/", "//")))
    check()
  end)
end

do -- So is one that leads to a channel, since a channel of the isolate's own would reach nobody.
  local holders = {
    "return { jobs = jobs, get = function(self) return self.jobs end }",
    "return { get = function() return jobs end }",
    "return { set = { [jobs] = true }, get = function(self) return (next(self.set)) end }",
    "return setmetatable({}, { __index = { get = function() return jobs end } })",
    "local inner = { jobs = jobs } package.loaded.inner = inner return { get = function() return inner.jobs end }",
  }
  for _, holder in ipairs(holders) do
    with_module_file("local jobs = require('apolune').channel() " .. holder, function()
      local queue = require "queue"
      expect.results(run(function() return queue:get():send "work" end))(true, true)
      expect.results(queue:get():receive(0))("work")
      package.loaded.queue, package.loaded.inner = nil, nil
    end)
  end
end

do -- A channel among the globals, or in a standard library, is no module's.
  rawset(_G, "global_queue", apolune.channel())
  rawset(string, "queue", apolune.channel())
  Tally.strings = string
  expect.results(run(function() return Tally.rate end))(true, 1)
  rawset(_G, "global_queue", nil)
  rawset(string, "queue", nil)
end

do -- A plain C function stays itself, even if the program has put it in place of a module's own.
  local add, wrap = Tally.add, boxes.wrap
  Tally.add, boxes.wrap = wrap, nil
  expect.results(run(function(given) return given == wrap, type(wrap(1)) end, wrap))(true, true, "userdata")
  Tally.add, boxes.wrap = add, wrap
end

do -- A name that cannot be required does not hide one that can.
  package.loaded.t = Tally
  expect.results(run(function() return Tally.rate end))(true, 1)
  package.loaded.t = nil
end

do -- A member that the new isolate's module lacks is an error.
  local file = io.tmpfile()
  Tally.file = file
  fails("argument #1.<upvalue file> is share.tally.file, which is not a userdata in the new isolate",
    function() return file end)
  file:close()
end

do -- A C function in `package.preload` goes along.
  package.preload.linked = package.loadlib(package.searchpath("boxes", package.cpath), "luaopen_boxes")
  local linked = require "linked"
  expect.results(run(function() return linked.unwrap(linked.zero), linked == package.loaded.linked end))(true, 0, true)
end

do -- The standard libraries are its own too.
  local globals, need, strings, errors, loaded = _G, require, string, io.stderr, package.loaded
  expect.results(run(function()
    return globals == _G, need == require, strings == string, errors == io.stderr, loaded == package.loaded
  end))(true, true, true, true, true, true)
end

do -- So the sandbox gains nothing from a module, though it can be handed a function.
  local system, compile, getenv, files = os, load, os.getenv, io
  expect.results(run({ sandbox = true }, function(binary) return system.getenv, apolune.spawn, (compile(binary)) end,
    string.dump(run)))(true, nil, nil, nil)
  expect.results(run({ sandbox = true }, function() return getenv "APOLUNE" end))(true, getenv "APOLUNE")
  local loaded, path = package.loaded, package.searchers[2]
  rawset(package, "extra", path)
  fails("argument #1.<upvalue path> is package.extra, which is not a function in the new isolate",
    function() return loaded, path end)
  rawset(package, "extra", nil)
  fails("argument #1.<upvalue files> needs the module 'io'", { sandbox = true }, function() return files end)
  expect.results(run({ sandbox = true }, function(get) return get "APOLUNE" end, getenv))(true, getenv "APOLUNE")
end
