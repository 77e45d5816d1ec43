-- Reads a .heapsnapshot file into nodes and edges. command/heap_snapshot_test.sh checks that it is JSON.
local apolune = require "apolune"
local heap_graph = {}

local function unescape(text)
  return (text:gsub("\\(.)(%x?%x?%x?%x?)", function(escaped, digits)
    return escaped == "u" and string.char(tonumber(digits, 16)) or escaped .. digits
  end))
end

local function list_after(text, start)
  local items = {}
  for item in text:match(start .. "(.-)%]"):gmatch '[^,"\n]+' do items[#items + 1] = tonumber(item) or item end
  return items
end

local Graph = {}
Graph.__index = Graph

-- Removes the file.
function heap_graph.read(path)
  local file <close> = assert(io.open(path))
  local text = file:read "a"
  os.remove(path)
  local strings = {}
  for line in text:match '"strings":%[(.*)%]}\n$':gmatch '"([^\n]*)"\n' do strings[#strings + 1] = unescape(line) end
  local node_types, edge_types = list_after(text, '"node_types":%[%['), list_after(text, '"edge_types":%[%[')
  local numbers, graph = list_after(text, '"nodes":%['), setmetatable({}, Graph)
  for at = 1, #numbers, 6 do
    graph[#graph + 1] = {
      type = node_types[numbers[at] + 1], name = strings[numbers[at + 1] + 1], id = numbers[at + 2],
      size = numbers[at + 3], edge_count = numbers[at + 4],
    }
  end
  numbers = list_after(text, '"edges":%[')
  local at = 1
  for _, node in ipairs(graph) do
    for i = 1, node.edge_count do
      local kind, name = edge_types[numbers[at] + 1], numbers[at + 1]
      if kind ~= "element" and kind ~= "hidden" then name = strings[name + 1] end
      node[i] = { type = kind, name = name, from = node, to = assert(graph[numbers[at + 2] // 6 + 1]) }
      at = at + 3
    end
  end
  assert(at == #numbers + 1 and #graph == tonumber(text:match '"node_count":(%d+)'))
  return graph
end

-- Returns the path. A graph that has been read is itself in the heap, so tests read theirs last.
function heap_graph.write()
  local path = os.tmpname()
  assert(apolune.heapsnapshot(path))
  return path
end

function heap_graph.take() return heap_graph.read(heap_graph.write()) end

function Graph:all(name, kind)
  local found = {}
  for _, node in ipairs(self) do
    if node.name == name and node.type == (kind or "object") then found[#found + 1] = node end
  end
  return found
end

function Graph:only(name, kind)
  local found = self:all(name, kind)
  assert(#found == 1, #found .. " nodes are called " .. name)
  return found[1]
end

-- The names of the edges of a shortest path from the roots, with no weak one.
function Graph:path_to(target)
  local queue, arrivals = { self[1] }, { [self[1]] = false }
  for _, node in ipairs(queue) do
    for _, edge in ipairs(node) do
      if edge.type ~= "weak" and arrivals[edge.to] == nil then
        arrivals[edge.to], queue[#queue + 1] = edge, edge.to
      end
    end
  end
  local names, edge = {}, assert(arrivals[target], "nothing keeps it")
  while edge do
    table.insert(names, 1, edge.name)
    edge = arrivals[edge.from]
  end
  return table.concat(names, " > ")
end

-- Follows the edges with these names, and returns the last.
function heap_graph.follow(node, name, ...)
  for _, edge in ipairs(node) do
    if edge.name == name and edge.type ~= "hidden" then
      if ... then return heap_graph.follow(edge.to, ...) end
      return edge
    end
  end
  error(node.name .. " has no edge " .. name, 2)
end

return heap_graph
