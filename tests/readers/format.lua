-- A format, and its arguments one to a line. `string.format` raises an error or agrees with the C
-- library, and what `%q` writes reads back as the same value.
local format_in_c = ...

-- A line of eight bytes stands for the float with those bits, so that any float is within reach.
local function value_of(line)
  return tonumber(line) or #line == 8 and string.unpack("d", line) or line
end

local function convert(flags, letter, value)
  if letter == "q" then
    local quoted = ("%q"):format(value)
    local read = load("return " .. quoted)()
    assert(math.type(read) == math.type(value) and (read == value or read ~= read and value ~= value))
    return quoted
  elseif letter == "p" then
    return ("%" .. flags .. "p"):format(value)
  elseif letter == "s" then
    local text = tostring(value)
    if flags == "" or #text >= 100 and not flags:find(".", 1, true) then return text end
    return format_in_c("%" .. flags .. "s", text)
  elseif letter:find "[aAeEfFgG]" then
    return format_in_c("%" .. flags .. letter, value * 1.0)
  end
  return format_in_c("%" .. flags .. (letter == "c" and "" or "ll") .. letter, math.tointeger(value))
end

return function(format, lines)
  local values, taken = {}, 0
  for line in lines:gmatch "[^\n]*" do values[#values + 1] = value_of(line) end
  local ok, actual = pcall(string.format, format, table.unpack(values))
  if not ok then return false end
  local expected = format:gsub("%%([-+ #%d.]*)(.)", function(flags, letter)
    if letter == "%" then return letter end
    taken = taken + 1
    return convert(flags, letter, values[taken])
  end)
  if actual ~= expected then error(("%q gave %q, not %q"):format(format, actual, expected)) end
  return true
end
