-- Compares values that have been copied.
local values = {}

-- Unlike `==`, it tells 1 from 1.0 and 0.0 from -0.0, and looks inside tables. Keys that are tables
-- are matched by their contents.
function values.same(a, b)
  if math.type(a) == "float" then return math.type(b) == "float" and ("d"):pack(a) == ("d"):pack(b) end
  if type(a) == "cdata" then return type(b) == "cdata" and tostring(a) == tostring(b) end
  if type(a) ~= "table" or type(b) ~= "table" then return a == b and math.type(a) == math.type(b) end
  local unmatched = {}
  for key, value in next, b do unmatched[key] = value end
  for key, value in next, a do
    local match = key
    if type(key) == "table" then
      for other, other_value in next, unmatched do
        if values.same(key, other) and values.same(value, other_value) then match = other end
      end
    elseif not values.same(value, unmatched[key]) then
      return false
    end
    if unmatched[match] == nil then return false end
    unmatched[match] = nil
  end
  return next(unmatched) == nil and getmetatable(a) == getmetatable(b)
end

return values
