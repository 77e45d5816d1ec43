-- graph_test.lua [STEPS]: threads walk, rewire, republish and pass around one graph of shared tables,
-- keeping parts of it. Whatever any of them can still reach must be intact.
local apolune = require "apolune"
local expect = require "support.expect"

local function wander(seed, step_count, mail)
  math.randomseed(seed)
  local random, kept, links = math.random, {}, { "left", "right", 1, 2 }
  local function any(list) return list[random(#list)] end
  local function label(id) return ("label"):rep(9) .. id end

  local function make(neighbour)
    local id = random(1000000)
    local node = { id = id, label = label(id), [any(links)] = neighbour }
    function node.get() return function() return math.abs(id) end end
    node.__index = node
    return node
  end

  local function check(node)
    local id, text = node.id, node.label
    local heir = setmetatable({}, node)
    assert(text == label(id) and heir.get()() > 0 and heir.absent == nil)
    return { node = node, id = id, label = text, getter = node.get() }
  end

  local node
  for _ = 1, step_count do
    local name, action, other = "graph" .. random(3), random(100), kept[random(8)]
    if other then assert(other.label == label(other.id) and other.getter() > 0) end
    other = other and other.node
    node = node and node[any(links)] or other or apolune.shared(name) or apolune.publish(name, make())
    local record = check(node)
    if action <= 20 then
      if random(2) == 1 then record.node = nil end
      kept[random(8)] = record
    elseif action <= 35 then
      apolune.patch(node, { [any(links)] = make(make(other)) })
    elseif action <= 45 then
      apolune.patch(node, { [any(links)] = other }, { any(links) })
    elseif action <= 55 then
      local id = random(1000000)
      apolune.patch(node, { id = id, label = label(id), get = make().get })
    elseif action <= 58 then
      apolune.publish(name, random(3) > 1 and make(other) or nil)
    elseif action <= 62 then
      mail:send(node)
    elseif action <= 70 then
      node = mail:receive(0) or apolune.shared(name)
    elseif action <= 73 then
      collectgarbage(any { "collect", "step" })
    elseif action == 74 then
      kept, node = {}, nil
    end
  end
end

local step_count = tonumber(arg[1]) or 1500
local freed = expect.counted("shared.freed", function()
  local mail, isolates = apolune.channel(), {}
  for seed = 1, 3 do isolates[seed] = apolune.spawn(wander, seed, step_count, mail) end
  for _, isolate in ipairs(isolates) do assert(isolate:join()) end
end)
assert(freed > step_count)
