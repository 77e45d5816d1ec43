-- Runs generated programs on the reference and on Apolune in each mode, and finds disagreements.
local engines = {}

local EXECUTE = package.searchpath("fuzz.execute", package.path)
local PATIENCE_SECONDS = 300

local function quote(word) return "'" .. word:gsub("'", [['\'']]) .. "'" end

-- `modes` is a list of Apolune's options. The first engine is the reference.
function engines.list(reference, apolune, modes, has_hooks)
  local list = { { name = reference, command = quote(reference) } }
  for _, options in ipairs(modes) do
    table.insert(list, { name = options, command = quote(apolune) .. " -E --stats " .. options, counters = {} })
  end
  for _, engine in ipairs(list) do engine.has_hooks = has_hooks end
  return list
end

function engines.command(engine, path)
  return ("%s %s %s%s"):format(engine.command, quote(EXECUTE), quote(path), engine.has_hooks and " hooks" or "")
end

-- Returns the output of each program that finished, of the `count` in the file. After a failure, one
-- more says what happened.
function engines.run(engine, path, count, seconds)
  local command = ("timeout %d %s 2>&1"):format(seconds or PATIENCE_SECONDS, engines.command(engine, path))
  local pipe = assert(io.popen(command))
  local text = pipe:read("a")
  local succeeded, how, status = pipe:close()
  local outputs, position = {}, 1
  for i = 1, count do
    local start, stop = text:find("-- end\n", position, true)
    if not start then break end
    outputs[i], position = text:sub(position, start - 1), stop + 1
  end
  local rest = text:sub(position)
  if not succeeded or #outputs < count then
    outputs[math.min(#outputs + 1, count)] = ("%s\n[%s %d]\n"):format(rest, how, status)
    return outputs, false
  end
  for name, value in rest:gmatch("(%S+) (%d+)\n") do
    engine.counters[name] = (engine.counters[name] or 0) + tonumber(value)
  end
  return outputs, true
end

local function first_difference(expected, actual)
  local next_actual, number = actual:gmatch("(.-)\n"), 0
  for line in (expected .. "[the end]\n"):gmatch("(.-)\n") do
    local other = next_actual()
    number = number + 1
    if line ~= other then return ("line %d of the output\n  expected %s\n  got      %s"):format(number, line, other) end
  end
end

-- Returns nothing if `engine` prints `expected`, or else the index of the first program that it gets
-- wrong and a description.
function engines.disagreement(engine, path, expected, seconds)
  local outputs, succeeded = engines.run(engine, path, #expected, seconds)
  for i, output in ipairs(outputs) do
    if not succeeded and i == #outputs then return i, "a failure that ends in\n" .. output:sub(-400) end
    if output ~= expected[i] then return i, first_difference(expected[i], output) end
  end
end

return engines
