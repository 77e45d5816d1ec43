-- A stream of serialised values, after a line that is ignored. A value that is refused leaves the
-- buffer as it was. One that is accepted can be written and read again, and holds as much as before.
local buffer = require "apolune.buffer"
local options = { dict = { "key", false, "other" }, metatable = { {}, false, { __mode = "" } } }
local input, output = buffer.new(options), buffer.new(options)

-- The order of keys may change, so this is a sum.
local function weight(value)
  if type(value) ~= "table" then return type(value) == "string" and #value + 5 or #(math.type(value) or type(value)) end
  local sum = getmetatable(value) and 2 or 1
  for key, item in next, value do sum = sum + 3 * weight(key) + weight(item) end
  return sum
end

return function(_, data)
  input:set(data)
  while #input > 0 do
    local length = #input
    local is_accepted, value = pcall(input.decode, input)
    if not is_accepted then
      assert(#input == length and type(value) == "string")
      return false
    end
    assert(#input < length and weight(output:encode(value):decode()) == weight(value) and #output == 0)
  end
  return true
end
