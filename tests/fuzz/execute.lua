-- execute.lua FILE...: runs generated programs in this state and prints what each reports, with no
-- addresses and no sign on a NaN. Every engine must print the same.
local format, match, concat, sort = string.format, string.match, table.concat, table.sort
local next, select, type, rawget, rawset, setmetatable = next, select, type, rawget, rawset, setmetatable
local output = io.stdout

local function describe(value)
  local kind = type(value)
  if kind == "string" then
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

for _, path in ipairs(arg) do
  local file <close> = assert(io.open(path))
  local program = assert(load(file:read("a"), "=program"))
  note(pcall(program, note))
  restore()
  output:write("-- end\n"):flush()
end
