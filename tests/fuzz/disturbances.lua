-- Statements that break what hot code has come to assume, as templates (see writer.lua).
--
-- A change under `if $moment` is in code that has never run, so the interpreter makes it. The other
-- forms run all along and only their data changes, so machine code makes the change itself.
-- `intrusive` ones change what outlives the program.
return {
  leaves = { { 1, "if $moment then collectgarbage('step') end" } },

  -- Values and shapes.
  { 3, "if $moment then !num = $unusual end" },
  { 1, "if $moment then !int = $edge end" },
  { 2, "if $moment then @holder.x = $unusual end" },
  { 2, "if $moment then @list[1] = $unusual end" },
  { 2, "@holder[$moment and 'c' or 'y'] = $num" },
  { 1, "if $moment then for ?i = 1, 40 do @holder['key' .. ?i] = ?i end end" },
  { 1, "if $moment then @holder[0.5] = 1 end" },
  { 2, "@object.x = not $moment and $num or nil" },
  { 1, "if $moment then for ?i = 1, 70 do @sparse[?i] = ?i % 5 > 0 and ?i or nil end end" },
  { 1, "if $moment then for ?i = #@list + 1, 33 do @list[?i] = ?i / 2 end end" },
  { 2, "if $moment then !func = $func end", level = 2 },

  -- Metatables and the chains of `__index`. A class only ever inherits from an earlier one.
  { 3, "setmetatable(@record, $moment and @class or nil)" },
  { 2, "if $moment then setmetatable(@object, @class) end" },
  { 2, "if $moment then @class.$extra = $num end" },
  { 2, "@subclass.y = $moment and $number or nil" },
  { 1, "if $moment then rawset(@class, 'n', $int) end" },
  { 2, "if $moment then setmetatable(@subclass, Root) end" },
  { 2, "@subclass.__index = $moment and Root or @subclass" },
  { 1, "if $moment then @subclass.$method = nil end" },
  { 2, "@subclass.first = $moment and Root.second or nil" },
  { 2, "@object.second = $moment and Root.first or nil" },
  { 3, "if $moment then function @class:$method(?a)\n  >function method self:object !a:num\nend end", level = 2 },
  { 2, [[
if $moment then function @class.__index(_, ?k)
  if Root[?k] then return Root[?k] end
  >function metamethod
end end]] },
  { 2, "if $moment then function @class.__newindex(?t, ?k, ?v)\n  rawset(?t, ?k, ?v)\n" ..
    "  >function metamethod\nend end" },
  { 1, "@class.__newindex = $moment and {} or nil" },
  { 1, "if $moment then function @class.__eq()\n  >function predicate\nend end" },
  { 1, "if $moment then function @class.__len()\n  >function metamethod\nend end" },
  { 1, "if $moment then function @class.__pairs() return next, { 3, 4 } end end" },
  { 2, "setmetatable(@sparse, $moment and { __index = { 7, 8, 9, [5] = 0.5 } } or nil)" },
  { 1, "setmetatable(@sparse, $moment and { __newindex = function(t, k) rawset(t, k, tick) end } or nil)" },
  { 1, "if $moment then setmetatable(@sparse, { __index = function()\n  >function metamethod\nend }) end" },
  { 1, "if $moment then getmetatable(box(0)).__add = function()\n  >function metamethod\nend end", level = 1 },

  -- The debug library.
  { 2, "set_local($moment and '!int', $edge)" },
  { 2, "set_local($moment and '!num', $unusual)" },
  { 2, "note(get_local($moment and '@num'))", level = 1 },
  { 2, "set_upvalue(@func, $moment and '!num', $unusual)" },
  { 2, "set_upvalue(@compute, $moment and '!int', $small)" },
  { 1, "if $moment then debug.sethook(function() end, 'crl', 7) else debug.sethook() end" },
  { 1, "if $moment then debug.sethook(function() end, '', 110) end" },

  -- Built-ins. A replacement returns the same kind of value, and no longer a string.
  { 4, "replace($moment, math, '$rounding', function(x) return x and 3 end)", intrusive = true },
  { 2, "replace($moment, math, 'max', math.min)", intrusive = true },
  { 2, "replace($moment, math, '$real', math.atan)", intrusive = true },
  { 2, "replace($moment, string, 'byte', string.len)", intrusive = true },
  { 2, "replace($moment, string, 'sub', function() return 'sub' end)", intrusive = true },
  { 2, "replace($moment, _G, 'type', function() return 'nil' end)", intrusive = true },
  { 2, "replace($moment, _G, 'ipairs', function() return step_to, 2, 0 end)", intrusive = true },
  { 2, "replace($moment, _G, 'pairs', function() return next, {} end)", intrusive = true },
  { 1, "replace($moment, _G, 'rawget', function() return 5 end)", intrusive = true },
  { 1, "replace($moment, table, 'insert', function() end)", intrusive = true },
  { 1, "replace($moment, getmetatable(''), '__index', setmetatable({ len = string.byte }, { __index = string }))",
    intrusive = true },
  { 1, "replace($moment, _G, 'math', setmetatable({ abs = math.floor }, { __index = math }))", intrusive = true },
  { 3, "if $moment then setmetatable(_G, { __index = function() return 9 end }) @global = nil end", intrusive = true },
}
