-- For tests that look at what the optimiser made of a function.
--
--   local code = ir.of(function(t) return t.x + t.x end, {x = 1})
--   code:count("Table.shape", 1):lacks "HELPER"
--   code.loop:lacks "GUARD"
--
-- ir.of() calls the function with those arguments until it has been compiled and its guards hold,
-- and reads its IR from --dump=ir. Functions are told apart by the line that they start on, so no
-- other function may start on that line.
--
-- A check looks at the nodes of a selection of blocks:
--
--   code          the hot blocks, which the compiler expects to run
--   code.loop     the hot blocks that are inside a loop
--   code.fast     those of them that are in the inner loop of a fast loop
--   code.outside  the other hot blocks
--   code.all      every block, with the cold ones
--   code.lowered  the same five, of --dump=lowered: code.lowered, code.lowered.all and so on
--   code.machine  the instructions of --dump=code
--
-- It names nodes by a phrase of whole words from the dump, in which * stands for anything. A node's
-- exit is cut down to its reason and the objects that it makes. So that a test outlives unrelated
-- changes, it should name only the nodes that its optimisation is about.
--
-- A check that fails prints the IR, and the test goes on and fails at its end.
local ir = {}

-- ---- The process ----

local DUMP_PATH = os.getenv "IR_TEST_DUMP"

-- Options are fixed when a process starts, so the test runs again with the ones that it needs.
local function run_with_dumps()
  local path = os.tmpname()
  local options = "--no-threads --keep-feedback --dump=ir,lowered,code,exits"
  local child = io.popen(("IR_TEST_DUMP='%s' APOLUNE_OPTIONS='%s' '%s' '%s' 2>'%s'")
    :format(path, options, os.getenv "APOLUNE", arg[0], path))
  local failures = child:read "a"
  local has_finished = child:close()
  io.write(failures)
  if not has_finished then io.write(io.open(path):read "a":sub(-1500)) end
  os.remove(path)
  os.exit(has_finished == true and failures == "")
end

if not DUMP_PATH then run_with_dumps() end

-- ---- Checks ----

local Selection = {}
Selection.__index = Selection

-- A name that the dump cannot print would be missing from any code, and prove nothing.
local command_path = os.getenv "APOLUNE_BUILD_DIR" .. "/apolune" .. os.getenv "APOLUNE_SUFFIX"
local command_bytes = assert(io.open(command_path, "rb")):read "a"
local function check_names(phrase)
  for name in phrase:gsub('%b""', ""):gmatch "%u[%w_.]+" do
    assert(command_bytes:find(name, 1, true), "the dump has no such name as " .. name)
  end
end

local function pattern_of(phrase)
  check_names(phrase)
  local pattern = phrase:gsub("[^%w_ *]", "%%%0"):gsub("%*", ".-")
  if phrase:find "^[%w_]" then pattern = "%f[%w_]" .. pattern end
  if phrase:find "[%w_]$" then pattern = pattern .. "%f[^%w_]" end
  return pattern
end

local function count_matches(selection, phrase)
  local pattern, count = pattern_of(phrase), 0
  for _, line in ipairs(selection) do
    if line:find(pattern) then count = count + 1 end
  end
  return count
end

local function check(selection, holds, complaint)
  if #selection == 0 then holds, complaint = false, "there is no such block" end
  if holds then return end
  local caller = debug.getinfo(3, "Sl")
  print(("%s:%d: %s: %s\n%s"):format(caller.short_src, caller.currentline, selection.name, complaint, selection.dump))
end

function Selection:count(phrase, expected)
  local count = count_matches(self, phrase)
  check(self, count == expected, ("%d of %s, not %d"):format(count, phrase, expected))
  return self
end

function Selection:has(...)
  for _, phrase in ipairs {...} do check(self, count_matches(self, phrase) > 0, "no " .. phrase) end
  return self
end

function Selection:lacks(...)
  for _, phrase in ipairs {...} do check(self, count_matches(self, phrase) == 0, "unwanted " .. phrase) end
  return self
end

-- Each phrase is found after the one before it.
function Selection:has_in_order(...)
  local line = 0
  for _, phrase in ipairs {...} do
    local pattern = pattern_of(phrase)
    repeat line = line + 1 until line > #self or self[line]:find(pattern)
    check(self, line <= #self, "no " .. phrase .. " in its place")
  end
  return self
end

-- Nothing runs Lua or C through a frame, or is left to the VM's general code.
function Selection:calls_nothing()
  for _, phrase in ipairs {"CALL_CLOSURE", "CALL_C", "CALL_OTHER", "TAIL_CALL", "OPERATE"} do
    check(self, count_matches(self, phrase) == 0, "unwanted " .. phrase)
  end
  return self
end

-- ---- Reading the dump ----

local function parse_blocks(dump)
  local blocks, block = {}, nil
  for line in dump:gmatch "[^\n]+" do
    local index = tonumber(line:match "^  block (%d+)")
    if index then
      block = {index = index, is_cold = line:find "cold", is_fast = line:find "fast loop", predecessors = {}}
      for from in (line:match "from ([%d ]+)" or ""):gmatch "%d+" do
        table.insert(block.predecessors, tonumber(from))
      end
      blocks[index + 1] = block
    elseif not line:find "^    ;" then
      table.insert(block, (line:gsub(" to instruction [^,]*", "")))
    end
  end
  return blocks
end

-- A loop is its header and the blocks that lead to its backward edge.
local function mark_loops(blocks)
  for _, header in ipairs(blocks) do
    local function visit(block)
      if block.header == header then return end
      block.header = header
      if block == header then return end
      for _, index in ipairs(block.predecessors) do visit(blocks[index + 1]) end
    end
    for _, index in ipairs(header.predecessors) do
      if index >= header.index then visit(blocks[index + 1]) end
    end
  end
end

local function select_blocks(blocks, name, dump, is_wanted)
  local selection = setmetatable({name = name, dump = dump}, Selection)
  for _, block in ipairs(blocks) do
    if is_wanted(block) then table.move(block, 1, #block, #selection + 1, selection) end
  end
  return selection
end

local function selections_of(dump)
  local blocks = parse_blocks(dump)
  mark_loops(blocks)
  local code = select_blocks(blocks, "hot blocks", dump, function(block) return not block.is_cold end)
  code.all = select_blocks(blocks, "all blocks", dump, function() return true end)
  code.loop = select_blocks(blocks, "in loops", dump, function(block) return block.header and not block.is_cold end)
  code.fast = select_blocks(blocks, "in fast loops", dump, function(block)
    local header = block.header
    return header and header.is_fast and not block.is_cold and not table.concat(header):find "POLL"
  end)
  code.outside = select_blocks(blocks, "outside loops", dump, function(block)
    return not block.header and not block.is_cold
  end)
  return code
end

-- The indented lines under the last heading that starts with `heading`.
local function last_section(log, heading)
  local section = log:match(".*\n" .. heading:gsub("%p", "%%%0") .. "%f[%D][^\n]*(\n.*)")
  return section and section:match "^(.-\n)%f[^\n ]" or section
end

local log_file = assert(io.open(DUMP_PATH))

-- More calls than it takes to be compiled, or for failing guards to bring a replacement.
local CALLS_PER_ROUND = 1500

-- Returns what the round added to the dump. `pcall` keeps the function from being inlined here.
local function run_round(subject, ...)
  for _ = 1, CALLS_PER_ROUND do assert(pcall(subject, ...)) end
  return log_file:read "a"
end

local function read_code(kind, subject, ...)
  local info = debug.getinfo(subject, "S")
  local name = ("%s %s:%d"):format(kind, info.short_src, info.linedefined)
  local log, dump = "\n", nil
  for _ = 1, 20 do
    local added = run_round(subject, ...)
    log = log .. added
    dump = last_section(log, "IR of " .. name)
    if dump and not added:find(name, 1, true) then break end
    dump = nil
  end
  assert(dump, name .. " was not compiled, or its guards keep failing")

  local code = selections_of(dump)
  code.lowered = selections_of(last_section(log, "lowered IR of " .. name))
  local listing = last_section(log, "code of " .. name)
  code.machine = setmetatable({name = "machine code", dump = listing}, Selection)
  for line in listing:gmatch "[^\n]+" do table.insert(code.machine, line) end
  return code
end

function ir.of(subject, ...) return read_code("function", subject, ...) end

-- The same for the variant that runs under a count hook.
function ir.counting(subject, ...)
  debug.sethook(function() end, "", 1 << 30)
  local code = read_code("counting function", subject, ...)
  debug.sethook()
  return code
end

-- And for the one that runs under a line, call or return hook.
function ir.announcing(subject, ...)
  debug.sethook(function() end, "r")
  local code = read_code("announcing function", subject, ...)
  debug.sethook()
  return code
end

-- And for the code that runs during a profile.
function ir.sampled(subject, ...)
  local apolune = require "apolune"
  assert(apolune.startprofile "allocations")
  local code = read_code("function", subject, ...)
  apolune.stopprofile()
  return code
end

return ir
