-- A list of every way to look inside a table. Each is the body of a function of (t, key, other),
-- whose results depend on no address. table_operations.c supplies those of the C API.
local use = ...

local operations = {
  "return t.a, t.name",
  "return t[1]",
  "return t[0], t[-1]",
  "return t[key]",
  "return t:a()",
  "local _ENV = t return name",
  "local _ENV = t local function get() size = 1 return name end return get()",
  "t.size = other",
  "t.absent = other",
  "t[1] = other",
  "t[#t + 1] = other",
  "t[key] = other",
  "t[key] = nil",
  "return #t",
  "return t + 1",
  "return 1 + t",
  "return '1' + t",
  "return -t",
  "return 'x' .. t",
  "return t == other",
  "return t < other, other <= t",
  "return (t(other))",
  "return t(other)",
  "return pcall(t)",
  "for first in t do return first end",
  "local _ <close> = t",
  "for _ = 1, type(t) == 'table' and t or 1 do return end",
  "return math.floor(t)",
  "return (tostring(t):gsub('0x%x+', ''))",
  "return (('%s'):format(t):gsub('0x%x+', ''))",
  "for k, v in pairs(t) do key, other = k, v end return key, other",
  "for k, v in next, t do key, other = k, v end return key, other",
  "for i, v in ipairs(t) do key, other = i, v if i == 20 then break end end return key, other",
  "return next(t)",
  "local k, v = next(t) return k, v",
  "return (rawget(t, key))",
  "return (rawget(t, 1))",
  "return (rawset(t, key, other))",
  "return (rawlen(t))",
  "return (getmetatable(t))",
  "return debug.getmetatable(t)",
  "return setmetatable(t, { __index = { a = 'new' } }).a",
  "return debug.setmetatable(type(t) == 'table' and t or {}, nil)",
  "return setmetatable({}, t).a",
  -- After a call, an exit cannot go back and set the metatable again.
  "local object = setmetatable({}, t) os.clock() return object.a",
  "return debug.setmetatable({}, t).a",
  "local object = setmetatable({}, { __index = t }) for _ = 1, 40 do key = object.b end return key, object.size",
  "setmetatable({}, { __newindex = t })[key] = 1",
  "for _ = 1, 70 do t = setmetatable({}, { __newindex = t }) end t.size = 1",
  "for _ = 1, 10 do t = setmetatable({}, { __index = t }) end return t.size",
  "return (table.unpack(t, 1, 3))",
  "return select('#', table.unpack(t))",
  "table.insert(t, other)",
  "table.insert(t, 1, other)",
  "return (table.remove(t))",
  "return table.concat(t, ',', 1, 1)",
  "return table.move(t, 1, 3, 2, other)",
  "return (('a b size'):gsub('%a+', t))",
}

for number, text in ipairs { select(2, ...) } do
  operations[#operations + 1] = ("return use(%d, t, key, other) --[[%s]]"):format(number, text)
end

-- Returns a function for each of the bodies, which first calls `on_entry`. Those with different
-- labels share neither feedback nor machine code.
function operations.load(bodies, label, on_entry)
  local head = " function(t, key, other) on_entry() "
  local source = "local use, on_entry = ... return" .. head .. table.concat(bodies, " end," .. head) .. " end --"
  return assert(load(source .. label, "=operation"))(use, on_entry)
end

return operations
