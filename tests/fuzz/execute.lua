-- execute.lua FILE [hooks]: runs the generated programs in the file, which form feeds separate, and prints
-- what each reports, with no addresses and no sign on a NaN. Every engine must print the same.
--
-- Each program meets the standard libraries as they were at first. On Apolune every few programs
-- also get a new state, so that only what is process-wide carries over: shapes, and the feedback and
-- machine code of the utilities.
--
-- With `hooks` the programs run under hooks of various kinds, and every event is printed too. Engines
-- have different instructions, so only modes of Apolune can be compared in that way.
local PROGRAMS_PER_STATE = 20

-- It is sent to another state, so it uses nothing from outside itself.
local function run(programs, has_hooks)
  local format, find, match, concat, sort = string.format, string.find, string.match, table.concat, table.sort
  local next, select, type, rawget, rawset, setmetatable = next, select, type, rawget, rawset, setmetatable
  local output = io.stdout

  local function describe(value)
    local kind = type(value)
    if kind == "string" and find(value, "attempt to", 1, true) then
      -- Lua 5.4.4 gives these two errors the line of an earlier instruction.
      value = match(value, "attempt to divide by zero$") or match(value, "attempt to perform 'n%%0'$") or value
    end
    if kind == "number" or kind == "string" then return format("%q", value) end
    return value == true and "true" or value == false and "false" or kind
  end

  local function describe_table(value)
    local fields = {}
    for key, field in next, value do fields[#fields + 1] = describe(key) .. "=" .. describe(field) end
    sort(fields)
    return "{" .. concat(fields, " ") .. "}"
  end

  local function note(...)
    local texts = { ... }
    for i = 1, select("#", ...) do
      local value = texts[i]
      texts[i] = type(value) == "table" and describe_table(value) or describe(value)
    end
    output:write(concat(texts, " "), "\n")
  end

  -- Otherwise a hook would see these being loaded, in whichever program came first.
  pcall(require, "apolune.bit")
  pcall(require, "apolune.buffer")

  local originals = {}
  for _, library in next, { _G, math, string, table, getmetatable("") } do
    originals[library] = {}
    for name, value in next, library do originals[library][name] = value end
  end

  -- Writes only what has changed, since even writing the same built-in back may be noticed.
  local function restore()
    for library, original in next, originals do
      setmetatable(library, nil)
      for name, value in next, library do
        if value ~= rawget(original, name) then rawset(library, name, original[name]) end
      end
    end
    debug.sethook()
  end

  local getinfo, getlocal, setlocal, sethook = debug.getinfo, debug.getlocal, debug.setlocal, debug.sethook
  local masks, counts = { "", "", "l", "cr", "crl", "l" }, { 101, 113, 149, 257, 1009 }
  local events, mask, count, meddling_period
  local record

  -- Changes the hook to another kind, and assigns the newest variable of the hooked function.
  local function meddle()
    local next_mask = masks[#events // meddling_period % #masks + 1]
    sethook(record, next_mask, next_mask == "" and counts[1] or count)
    local number = 0
    while not find(getlocal(3, number + 1) or "(temporary)", "temporary)", 1, true) do number = number + 1 end
    if number > 0 then setlocal(3, number, (select(2, getlocal(3, number)))) end
  end

  -- The order of a table's keys varies from run to run, so only the program's own lines are told.
  function record(event, line)
    local info = getinfo(2, "Sl")
    local place = info.source == "=program" and info.currentline or info.what
    events[#events + 1] = format("%s %s %s\n", event, place, line)
    if meddling_period and #events % meddling_period == 0 then meddle() end
  end

  -- The hook depends on the text alone, so that a program does the same in any company. Some programs
  -- get none, which leaves the utilities with code of every variant.
  local function run_hooked(program, text)
    mask, count = masks[#text % 7 + 1], counts[#text // 7 % #counts + 1]
    if mask ~= "" and #text // 35 % 2 == 0 then count = 0 end
    meddling_period = #text // 70 % 3 == 0 and #text % 13 + 5
    events = {}
    if mask then sethook(record, mask, count) end
    local results = table.pack(pcall(program, note))
    sethook()
    output:write(concat(events))
    return table.unpack(results, 1, results.n)
  end

  -- A new coroutine inherits the hook, but the debug library knows no function for it.
  for _, name in ipairs(has_hooks and { "create", "wrap" } or {}) do
    local make = coroutine[name]
    rawset(coroutine, name, function(body)
      return make(function(...)
        if mask then sethook(record, mask, count) end
        return body(...)
      end)
    end)
  end

  for i = 1, #programs do
    local program = assert(load(programs[i], "=program"))
    if has_hooks then note(run_hooked(program, programs[i])) else note(pcall(program, note)) end
    restore()
    output:write("-- end\n"):flush()
  end
end

local programs = {}
for text in assert(io.open(arg[1])):read("a"):gmatch("[^\f]+") do programs[#programs + 1] = text end

local is_apolune, apolune = pcall(require, "apolune")
if not is_apolune then return run(programs) end
for first = 1, #programs, PROGRAMS_PER_STATE do
  local group = table.move(programs, first, first + PROGRAMS_PER_STATE - 1, 1, {})
  assert(apolune.spawn(run, group, arg[2] == "hooks"):join())
end
