-- Seeded sequences of operations give on channels what they give on plain lists.
local apolune = require "apolune"
local expect = require "support.expect"
local random = math.random

-- A model is a list of messages, with a `capacity`, `is_closed`, and the `turn` at which its first
-- message came to be first.
local clock = 0
local function tick()
  clock = clock + 1
  return clock
end

local function model_send(model, message)
  if model.is_closed then return nil, "closed" end
  if #model == model.capacity then return nil, "timeout" end
  if #model == 0 then model.turn = tick() end
  model[#model + 1] = message
  return true
end

local function model_select(models)
  local chosen, reason = nil, "closed"
  for _, model in ipairs(models) do
    if not model.is_closed then reason = "timeout" end
    if #model > 0 and (not chosen or model.turn < chosen.turn) then chosen = model end
  end
  if not chosen then return nil, reason end
  chosen.turn = tick()
  return chosen.channel, table.unpack(table.remove(chosen, 1))
end

local function model_receive(model)
  local results = table.pack(model_select { model })
  return table.unpack(results, results[1] and 2 or 1, results.n)
end

local function new_model()
  local capacity = random(2) == 1 and random(3) or nil
  return { capacity = capacity, channel = apolune.channel(capacity) }
end

local outcomes = {}
local function check(name, ...)
  outcomes[name .. " " .. (... ~= nil and "done" or select(2, ...))] = true
  return expect.results(...)
end

for seed = 1, 12 do
  math.randomseed(seed)
  local models, text = { new_model(), new_model(), new_model(), new_model() }, ("x"):rep(5000)
  for step = 1, 150 do
    local index, action = random(#models), random(100)
    local model = models[index]
    if action <= 45 then
      -- Long strings of every form: flat, a rest, the tip of a buffer, and one that was outgrown.
      local outgrown = text
      text = text .. step
      local values = { step, text, outgrown, text:sub(random(50)), step .. text, "short", false }
      -- A channel goes only into a newer one, since a cycle would never be freed.
      if index > 1 then values[#values + 1] = models[random(index - 1)].channel end
      local message = { values[random(#values)], values[random(#values)] }
      check("send", model.channel:sendwithin(0, table.unpack(message)))(model_send(model, message))
    elseif action <= 60 then
      check("receive", model.channel:receive(0))(model_receive(model))
    elseif action <= 92 then
      local chosen, channels = {}, {}
      for i = 1, random(4) do
        chosen[i] = models[random(#models)]
        channels[i] = chosen[i].channel
      end
      check("select", apolune.select(channels, 0))(model_select(chosen))
    elseif action <= 95 then
      model.channel:close()
      model.is_closed = true
    elseif action <= 98 then
      table.remove(models, index)
      models[#models + 1] = new_model()
    else
      collectgarbage()
    end
    for _, each in ipairs(models) do assert(#each.channel == #each) end
  end
end

for _, name in ipairs { "send", "receive", "select" } do
  for _, outcome in ipairs { "done", "timeout", "closed" } do assert(outcomes[name .. " " .. outcome]) end
end
assert(apolune.stats()["strings.exported"] > 100)
