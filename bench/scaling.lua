-- scaling.lua KIND FACTOR: one job at FACTOR times its usual size. With no arguments, lists the kinds.
local function joined(count, pattern)
  local pieces = {}
  for i = 1, count do pieces[i] = pattern:gsub("#", i) end
  return table.concat(pieces, "\n")
end

local jobs = {}

function jobs.source(factor)
  local module = assert(load("local M = {}\n" .. joined(10000 * factor,
    "function M.f#(a, b) if a > # then return a .. 'text' end return b + # end") .. " return M"))()
  for _, each in pairs(module) do each(0, 0) end
end

-- The same number of nests, each that much deeper.
function jobs.nesting(factor)
  local depth = 6 * factor
  local nest = "f = " .. ("function(a) local b = a return "):rep(depth) .. "b" .. (" end"):rep(depth)
  assert(load("local f\n" .. (nest .. " while f ~= 1 do f = f(1) end\n"):rep(2000)))()
end

function jobs.constants(factor)
  assert(#assert(load("return {" .. joined(50000 * factor, "'text #', #.5,") .. "}"))() == 100000 * factor)
end

function jobs.tables(factor)
  local rows, index = {}, {}
  for i = 1, 200000 * factor do
    rows[i] = { id = i, name = "row" .. i }
    index[rows[i].name] = rows[i]
  end
  for name, row in pairs(index) do assert(rows[row.id].name == name) end
end

function jobs.coroutines(factor)
  local threads = {}
  for i = 1, 40000 * factor do
    threads[i] = coroutine.wrap(function(n) while true do n = n + coroutine.yield({ n })[1] end end)
  end
  for round = 1, 5 do
    for _, thread in ipairs(threads) do thread(round == 1 and 0 or { round }) end
  end
end

function jobs.isolates(factor)
  local apolune = require "apolune"
  local ready, gate, isolates = apolune.channel(), apolune.channel(), {}
  for i = 1, 200 * factor do
    isolates[i] = apolune.spawn(function()
      ready:send(true)
      return gate:receive()
    end)
  end
  for _ in ipairs(isolates) do ready:receive() end
  gate:close()
  for _, isolate in ipairs(isolates) do assert(isolate:join()) end
end

if arg[1] then return jobs[arg[1]](math.tointeger(arg[2])) end
if not pcall(require, "apolune") then jobs.isolates = nil end
local kinds = {}
for kind in pairs(jobs) do kinds[#kinds + 1] = kind end
table.sort(kinds)
print(table.concat(kinds, "\n"))
