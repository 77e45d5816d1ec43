-- What apolune.heapsnapshot writes: paths, classes, weak edges, sizes and ids.
local apolune = require "apolune"
local expect = require "support.expect"
local heap_graph = require "support.heap_graph"
local jit = require "support.jit"
local follow = heap_graph.follow

local function new(class, fields) return setmetatable(fields or {}, { __name = class }) end

-- Each case runs in a coroutine, so that no register of an earlier one keeps anything.
local function case(body) coroutine.wrap(body)() end

local function assert_path(graph, class, wanted)
  local path = graph:path_to(graph:only(class))
  assert(path:sub(-#wanted) == wanted, path)
end

case(function() -- Every kind of holder names its edge.
  local make = assert(load([[
    local sessions = ...
    local function listener() return sessions end
    return listener]], "=events"))
  local worker = coroutine.create(function(...)
    local request = { new "InLocal" }
    coroutine.yield()
    return request, ...
  end)
  case(function()
    _G.planted = {
      handlers = { make { alice = new "Leaked" } }, worker = worker, wrapped = coroutine.wrap(print),
      [new "Key"] = 1, [0] = new "Zero", [-1] = new "Negative", [0.5] = new "Half", [true] = new "True",
      object = setmetatable({}, { __index = new "Parent" }), file = io.tmpfile(),
      stripped = load(string.dump(make, true))(new "Stripped"),
    }
    assert(coroutine.resume(worker, new "Vararg"))
  end)
  worker = nil
  local graph = heap_graph.take()
  assert_path(graph, "Leaked", "_G > planted > handlers > 1 > sessions > alice")
  assert_path(graph, "InLocal", "planted > worker > frame 2 > request > 1")
  assert_path(graph, "Vararg", "frame 2 > (vararg)")
  assert_path(graph, "Key", "planted > (key)")
  assert_path(graph, "Zero", "planted > 0")
  assert_path(graph, "Negative", "planted > [-1]")
  assert_path(graph, "Half", "planted > [0.5]")
  assert_path(graph, "True", "planted > [true]")
  assert_path(graph, "Parent", "object > metatable > __index")
  assert_path(graph, "Stripped", "stripped > upvalue 1")
  local planted = follow(graph:only "_G", "planted").to
  local listener = follow(planted, "handlers", 1).to
  assert(listener.name == "function listener events:2" and follow(listener, "sessions").type == "context")
  assert(follow(listener, "script").to.name == "events" and follow(listener, "script").to.size > 0)
  assert(follow(listener, "sessions").to.name == "table {alice}")
  assert(follow(planted, "file").to.name == "FILE*")
  assert(follow(planted, "wrapped", "upvalue 1").to.name == "coroutine")
  _G.planted.file:close()
  _G.planted = nil
end)

case(function() -- Weak edges are marked, and an ephemeron's value belongs to its key.
  local kept, key = new "Kept", new "LiveKey"
  local held = { values = setmetatable({}, { __mode = "v" }), keys = setmetatable({}, { __mode = "k" }) }
  collectgarbage "stop"
  case(function()
    held.values.kept, held.values.lost, held.values.text = kept, new "Lost", ("text"):rep(20)
    held.keys[key] = new "Attached"
    local dead = new "DeadKey"
    held.keys[dead] = new("Lost", { dead })
  end)
  local before = collectgarbage "count"
  assert(apolune.heapsnapshot "/dev/null")
  if not expect.memory_is_refused then
    assert(collectgarbage "count" == before and held.values.lost, "the snapshot has changed the heap")
  end
  local graph = heap_graph.take()
  collectgarbage "restart"
  assert(#graph:all "Lost" == 0 and #graph:all "DeadKey" == 0)
  local tables = graph:only "table {values, keys}"
  assert(follow(tables, "values", "kept").type == "weak" and follow(tables, "values", "text").type == "property")
  local keys, key_node, value = follow(tables, "keys").to, graph:only "LiveKey", graph:only "Attached"
  assert(follow(keys, "(key)").type == "weak" and follow(keys, "[LiveKey @" .. key_node.id .. "]").type == "weak")
  local words = (" / part of key (LiveKey @%d) -> value (Attached @%d) pair in WeakMap (table @%d)")
    :format(key_node.id, value.id, keys.id)
  assert(follow(key_node, 2 .. words).to == value and follow(keys, 3 .. words).to == value)
  assert(kept and key)
end)

case(function() -- It has exactly what a collection keeps, in random graphs with weak tables.
  for seed = 1, 4 do
    math.randomseed(seed)
    local root, alive = nil, setmetatable({}, { __mode = "v" })
    case(function()
      local nodes, modes = {}, { false, false, "k", "k", "v", "kv" }
      for i = 1, 60 do
        nodes[i] = setmetatable({}, { __name = "Random" .. i, __mode = modes[math.random(#modes)] or nil })
        alive[i] = nodes[i]
      end
      for i = 1, 150 do
        local holder = nodes[math.random(#nodes)]
        -- A key whose weak value has died is kept by one more collection.
        local has_object_key = getmetatable(holder).__mode ~= "v" and i % 3 > 0
        holder[has_object_key and nodes[math.random(#nodes)] or i] = nodes[math.random(#nodes)]
      end
      root = table.move(nodes, 1, 5, 1, {})
    end)
    local graph = heap_graph.take()
    collectgarbage()
    local count = 0
    for i = 1, 60 do
      assert(#graph:all("Random" .. i) == (alive[i] and 1 or 0), "seed " .. seed)
      count = count + (alive[i] and 1 or 0)
    end
    assert(count > #root and count < 60, "seed " .. seed .. " shows nothing")
  end
end)

case(function() -- An object keeps its id, and no new one gets that of a dead one, even at its address.
  local class = { __name = "Churned" }
  local function fill(list) for i = 1, 50 do list[i] = setmetatable({}, class) end end
  local steady, list, paths = new "Steady", {}, {}
  local function fill_nurseries() for _ = 1, 40 do local _ = ("x"):rep(50000) end end
  for i, collect in ipairs { collectgarbage, fill_nurseries, tostring } do
    fill(list)
    paths[i] = heap_graph.write()
    for at = 1, #list do list[at] = nil end
    collect "collect"
  end
  local seen, steady_id = {}, nil
  for _, path in ipairs(paths) do
    local graph, own = heap_graph.read(path), {}
    for _, node in ipairs(graph) do
      assert(not own[node.id], "two nodes have one id")
      own[node.id] = true
    end
    steady_id = steady_id or graph:only "Steady".id
    assert(graph:only "Steady".id == steady_id and #graph:all "Churned" == 50)
    for _, node in ipairs(graph:all "Churned") do
      assert(not seen[node.id], "a new object has an old id")
      seen[node.id] = true
    end
  end
  assert(steady)
end)

case(function() -- Sizes are what the collector counts.
  local function total(node, seen)
    if seen[node] or node.type == "code" then return 0 end
    seen[node] = true
    local size = node.size
    for _, edge in ipairs(node) do size = size + total(edge.to, seen) end
    return size
  end
  local holder = new "Sized"
  local function count() collectgarbage() collectgarbage() return collectgarbage "count" * 1024 end
  local before = count()
  case(function()
    for i = 1, 200 do
      local text = ("%d"):format(i):rep(50)
      holder[i] = { text, [i + 0.5] = function() return text end, { ("x"):rep(i):byte(1, -1) } }
    end
    for i = 1, 3000 do holder[-i] = i end
  end)
  local growth = count() - before
  local size = total(heap_graph.take():only "Sized", {})
  assert(growth > 400000 and math.abs(size - growth) < growth / 50, size .. " against " .. growth)
end)

case(function() -- A long string shows the bytes that it shares.
  local whole = ("long"):rep(1000)
  local holder = new("Viewing", { rest = whole:sub(2) })
  local rest = follow(heap_graph.take():only "Viewing", "rest").to
  assert(rest.type == "sliced string" and rest.name == holder.rest:sub(1, 1024) and rest.size < 100)
  assert(follow(rest, "parent").to.size > #whole)
end)

case(function() -- C data, buffers and shared tables.
  local ffi = require "apolune.ffi"
  ffi.cdef "struct leak_point { double x, y; };"
  local holder = new("Mixed", {
    points = ffi.new "struct leak_point[100]",
    buffer = require("apolune.buffer").new():put(("b"):rep(5000)),
    shared = apolune.publish("heap_snapshot", { limits = { 1, 2, 3 }, get = function() return print end }),
  })
  local node = heap_graph.take():only "Mixed"
  local points = follow(node, "points").to
  assert(points.name:find "^cdata .*leak_point%[%]$" and points.size > 1600, points.name)
  assert(follow(points, "C type").to.name == "ctype" and follow(node, "buffer", "user value 1").to.size > 5000)
  assert(follow(node, "shared", "limits").to.name == "table (shared)" and follow(node, "shared").to.size > 0)
  assert(follow(node, "shared", "get", "_ENV").to.name == "_G" and holder)
  apolune.publish("heap_snapshot", nil)
end)

case(function() -- Objects keep sharing a stand-in, and have their class's name.
  local class, objects = { __name = "Standing" }, {}
  local function make() return setmetatable({}, { __index = class }) end
  local growth = jit.counted(function() for i = 1, 100 do objects[i] = select(2, assert(pcall(make))) end end)
  local paths = { heap_graph.write(), heap_graph.write() }
  for _, path in ipairs(paths) do
    local nodes = heap_graph.read(path):all "Standing"
    local is_shared = follow(nodes[99], "metatable").to == follow(nodes[100], "metatable").to
    assert(#nodes == 100 and (is_shared or not jit.keeps_code or jit.forces_exits))
    assert(growth["types.stand_ins"] > 0 or not is_shared)
  end
end)

case(function() -- The frames of machine code, inlined ones too, have their variables.
  local path, action = os.tmpname(), { call = os.getenv }
  local function inner(argument)
    action.call(path)
    return argument
  end
  local function outer(own) return (inner(own)) end
  local object = new "Passed"
  for _ = 1, 100 do pcall(outer, object) end
  action.call = apolune.heapsnapshot
  local growth = jit.counted(function() assert(pcall(outer, object)) end)
  assert(growth["jit.frames_completed"] > 0 or not jit.keeps_code or jit.forces_exits, "no slot was unwritten")
  local graph = heap_graph.read(path)
  local frame = follow(graph[1], "running coroutine", "frame 2").to
  assert(frame.name:find "^frame of inner .*:%d+$" and follow(frame, "argument").to == graph:only "Passed")
  assert(follow(graph[1], "running coroutine", "frame 3", "own").to == graph:only "Passed")
end)

case(function() -- A table of a snapshot that is not yet copied stays so, and leads to what it will keep.
  local snapshot = apolune.snapshot(function()
    local function large(fields) return table.move({ ("x"):rep(100):byte(1, -1) }, 1, 100, 1, fields) end
    local cache = large {}
    _G.cache, _G.lazy = cache, large { deeper = large { get = function() return cache end } }
  end)
  local path = os.tmpname()
  assert(apolune.spawn({ snapshot = snapshot }, function()
    local module = require "apolune"
    _G.cache.item, _G.cache = setmetatable({}, { __name = "Behind" }), nil
    local filled = module.stats()["snapshots.filled"]
    assert(module.heapsnapshot(path))
    assert(module.stats()["snapshots.filled"] == filled)
  end):join())
  local graph = heap_graph.read(path)
  assert_path(graph, "Behind", "_G > lazy > deeper > get > cache > item")
  local lazy = follow(graph:only "_G", "lazy").to
  assert(lazy.name == "table (not yet copied)" and lazy.size > 0 and follow(lazy, "deeper").to.size == 0)
end)

case(function() -- Failures are reported as `io` reports them, and the sandbox has no such function.
  expect.results(apolune.heapsnapshot "/nonexistent/file")(io.open("/nonexistent/file", "w"))
  expect.results(apolune.heapsnapshot "/dev/full")(nil, "/dev/full: No space left on device", 28)
  expect.error("string expected", apolune.heapsnapshot)
  local sandboxed = apolune.spawn({ sandbox = true }, function() return require("apolune").heapsnapshot end)
  expect.results(sandboxed:join())(true, nil)
end)
