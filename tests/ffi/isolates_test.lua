-- C data with limits, the sandbox, snapshots and sharing.
local apolune = require "apolune"
local expect = require "support.expect"
local ffi = require "apolune.ffi"

local function run(...) return apolune.spawn(...):join() end

do -- It counts toward the memory limit, and is given back.
  expect.results(run({ memory_limit = 4 << 20 }, function()
    for _ = 1, 8 do ffi.new("char[?]", 1 << 20) end
    return pcall(ffi.new, "char[?]", 4 << 20)
  end))(true, false, "not enough memory: memory limit reached")
end

do -- The sandbox has no FFI, even if every module is allowed.
  for _, settings in ipairs { { sandbox = true }, { sandbox_modules = "*" } } do
    local _, is_loaded, message = run(settings, function() return pcall(require, "apolune.ffi") end)
    assert(not is_loaded and message:find "module 'apolune.ffi' not found", message)
  end
  local cast, C = ffi.cast, ffi.C
  for _, action in ipairs {
    function() return ffi.os end, function() return cast ~= nil end, function() return C ~= nil end,
  } do
    local is_done, message = run({ sandbox = true }, action)
    assert(not is_done and message:find "needs the module 'apolune.ffi'", message)
    assert(select(2, run(action)))
  end
end

do -- Its functions are of no use to a sandbox that an argument or a message brings them to.
  local channel = apolune.channel()
  channel:send(ffi)
  expect.results(run({ sandbox = true }, function(given)
    local count = 0
    for _, module in ipairs { given, (channel:receive()) } do
      for name, arguments in pairs {
        cdef = { "" }, new = { "int" }, cast = { "int *", 8 }, typeof = { "int" }, load = { "absent" },
        string = { channel, 1 }, fill = { channel, 0 }, copy = { channel, "", 0 },
      } do
        local _, message = pcall(module[name], table.unpack(arguments))
        assert(tostring(message):find "the sandbox has no FFI", name)
        count = count + 1
      end
    end
    return count
  end, ffi))(true, 16)
end

do -- Nor does machine code do their work there, which it shares with isolates that may use them.
  local function read(module, text) return (module.string(text, 2)) end
  for _ = 1, 200 do assert(read(ffi, "text") == "te") end
  expect.results(run({ sandbox = true }, function(module)
    local refused = 0
    for _ = 1, 200 do refused = refused + (pcall(read, module, "text") and 0 or 1) end
    return refused
  end, ffi))(true, 200)
end

do -- It is never shared or sent.
  expect.error("cannot share: config.size is C data", apolune.publish, "config", { size = ffi.new "int" })
  local channel = apolune.channel()
  expect.error(".type is C data", channel.send, channel, { type = ffi.typeof "int" })
end

do -- A snapshot keeps declarations, metatypes, finalizers and plain data. Each state has its own.
  local finalized = apolune.channel()
  local snapshot = apolune.snapshot(function()
    ffi.cdef "struct node { int n; struct node *next; }; enum { SIZE = 3 }; struct later;"
    local Node = ffi.metatype("struct node", { __index = { twice = function(node) return 2 * node.n end } })
    package.loaded.kept = {
      node = ffi.gc(Node(1), function(node) finalized:send(node.n) end), null = ffi.new "void *",
      list = ffi.new("int[?]", 3, 7), aligned = ffi.new("struct __attribute__((aligned(256))) { int n; }", 9),
    }
  end)
  expect.results(finalized:receive(0))(1)
  for _ = 1, 2 do
    expect.results(run({ snapshot = snapshot }, function()
      local kept = require "kept"
      kept.node.n, kept.aligned.n = kept.node.n + 4, kept.aligned.n + 1
      ffi.cdef "struct later { struct node nodes[SIZE]; };"
      collectgarbage()
      assert(kept.null == nil and ffi.istype("struct node", kept.node))
      assert(ffi.cast("uintptr_t", kept.aligned) % 256 == 0)
      return kept.node:twice(), ffi.sizeof "struct later", ffi.sizeof(kept.list), kept.list[2], kept.aligned.n
    end))(true, 10, 48, 12, 7, 10)
    expect.results(finalized:receive(0))(5)
  end
end

do -- Finding a finalizer copies no metatype from the snapshot, since that could fail unprotected.
  local snapshot = apolune.snapshot(function()
    package.loaded.kept = { ffi.typeof "struct { int n; }", ffi.metatype("struct { int n; }", { __index = {} }) }
  end)
  expect.results(run({ snapshot = snapshot }, function()
    local filled, count = nil, 0
    for _, struct in ipairs(require "kept") do
      local before = apolune.stats()["snapshots.filled"]
      ffi.gc(ffi.cast(ffi.typeof("$ *", struct), 0), function() count = count + 1 end)
      collectgarbage()
      filled = apolune.stats()["snapshots.filled"] - before
    end
    return count, filled
  end))(true, 2, 0)
end

do -- It refuses an address, wherever that lies.
  for _, source in ipairs {
    "ffi.cast('void *', 8)", "ffi.new 'int[1][1]'[0]",
    "ffi.new('struct { int n; struct { void *p; } a[?]; }', 2, 0, { {}, { ffi.cast('void *', 8) } })",
  } do
    local _, message = pcall(apolune.snapshot, function()
      package.loaded.kept = { load("local ffi = ... return " .. source)(ffi) }
    end)
    assert(tostring(message):find "package.loaded.kept%[1%] is C data that holds a pointer", message)
  end
end
