-- Short runs of statements that belong together, as templates (see writer.lua). The compiler gets
-- these wrong, if at all, by what it carries from one statement to the next, and single statements
-- drawn at random would seldom meet in that order.
local FRESH = "local ?m = { __index = $inheritance }\nlocal ?o = setmetatable({}, ?m)\n>declare m:metatable o:heir\n"
local UNNAMED = "local ?o = setmetatable({}, { __index = $inheritance })\n>declare o:heir\n"
local LOOKUP = "local ?v = ?o.$inherited\n>declare !v:any\n"

-- The branch has never run, so machine code leaves there, and must make what it has done without.
local function escape(use) return "\nif $moment then " .. use .. " end" end

return {
  leaves = { { 1, "local ?v = $late\n>declare !v:any" } },

  -- A metatable for one object, which lookups and stores both change.
  { 2, FRESH .. "local ?v = ?o.$inherited or 0\n>declare !v:num" },
  { 6, FRESH .. LOOKUP .. "?m.__index = $inheritance\nnote(?v, ?o.$inherited)" },
  { 1, FRESH .. LOOKUP .. "?m[tick > 0 and '__index'] = $inheritance\nnote(?v, ?o.$inherited)" },
  { 1, FRESH .. LOOKUP .. "?m.$extra = $late\n?m.__index = $inheritance\nnote(?v, ?o.$inherited, ?m)" },
  { 1, FRESH .. LOOKUP .. "setmetatable(?m, $moment and {} or {})\n?m[1] = $late\nnote(?v, ?o.$inherited, ?m)" },
  { 1, FRESH .. "for ?i = 1, 3 do\n  note(?o.$inherited)\n  ?m.__index = $inheritance\n  >loop 3 i:index\nend" },
  { 4, "@metatable.__index = $inheritance" }, { 2, "@metatable.$extra = $late" },
  { 2, "getmetatable(@heir).__index = $inheritance" }, { 1, "rawset(@metatable, '__index', $inheritance)" },
  { 2, "@parent.$inherited = $small" }, { 1, "@parent.a = $late" },

  -- A metatable that is written in the call, so that objects may share a stand-in.
  { 4, UNNAMED .. LOOKUP .. "note(?v)" },
  { 2, UNNAMED .. "!int = $int" .. escape "note(?o.$inherited, getmetatable(?o).__index == nil)" },
  { 3, "local ?p = @parent\nlocal ?o, ?q = setmetatable({}, { __index = ?p }), setmetatable({}, { __index = ?p })\n" ..
    ">declare o:heir q:heir\nif $moment then getmetatable(?o).__index = $inheritance end\n" ..
    "note(?o.$inherited, ?q.$inherited, $moment and getmetatable(?o) == getmetatable(?q))" },
  { 1, "local ?t = {}\nlocal ?o = setmetatable({}, (function(m) if $bool then ?t.m = m end return m end) " ..
    "{ __index = @parent })\nif ?t.m then ?t.m.__index = $inheritance end\nnote(?o.$inherited)" },

  -- Records that share their first fields; keys that come and go; floats as keys.
  { 3, "local ?t = { x = $num, y = $number }\nif $bool then ?t.$extra = $int end\n" ..
    "if tick % 2 == 0 then ?t.$extra = 1 end\nif $moment then ?t = $holder end\n?t.y = $number\nnote(?t.x, ?t.y)" },
  { 2, "local ?k = $name\n@map[?k] = nil\nnote(@map[?k])\n@map[?k] = $int" },
  { 2, "local ?k = $key\n@sparse[?k] = nil\nnote(@sparse[?k])\n@sparse[?k] = $num" },
  { 2, "local ?k = $int % 9 / ($moment and 2 or 1)\n@sparse[?k] = $num\nnote(@sparse[?k], @list[?k])" },

  -- Sites that meet only nil while they warm up.
  { 1, "@holder.$extra = $late" }, { 1, "@sparse[$key] = $late" }, { 1, "@map[$name] = $moment and $int or nil" },
  { 1, "local ?v = $late\nif #@list < 40 then @list[#@list + 1] = ?v end" },
  { 1, "local ?v = $late\nif #@list < 40 then table.insert(@list, ?v) end" },
  { 1, "local ?t = { a = $late, $late }\n?t.a, ?t[1] = ?t[1], ?t.a\n?t.b = ?t.b or $late\nnote(?t.a, ?t.b, ?t[1])" },

  -- Key 0, which has a cell in the array part once a table has been given it.
  { 2, "@list[0] = $late\nnote(@list[0], rawget(@list, $int % 3), @list[$int % 3])" },
  { 2, [[
local ?t, ?v = $moment and { 5, 6 } or { [0] = $int, $int, $int }, 0
for ?i = 0, 2 do ?t[?i] = (?t[?i] or 1) + (?t[$int % 3] or 2) end
for ?k, ?w in pairs(?t) do ?v = ?v ~ (?k + 1) * ?w end
note(?v, #?t)]] },

  -- Closures and tables that escape only at an exit. An assignment outside the function is an
  -- effect, which keeps the exit from going back to before they were made.
  { 2, "local ?f = $getter\n>declare f:getter" },
  { 4, "local ?f = $getter\n>declare f:getter" .. escape "note({}, ?f())" },
  { 2, "local ?f, ?g = $getter, $getter\n>declare f:getter g:getter\n!num = ?f() * $unusual" ..
    escape "note(?g(), ?f())" },
  { 2, "local ?t = $record\n>declare !t:record\n!int = $int" .. escape "note(?t)" },
  { 1, "local ?t = $object\n>declare !t:object\n!int = $int" .. escape "!object = ?t note(?t, ?t.n)" },
  { 1, "local ?t, ?u = { $num, $str, x = $any }, { $late }\n!int = $int" .. escape "note(?t, ?u)" },
  { 1, "local ?t = { inner = { $num }, get = $getter }\n!int = $int" .. escape "note(?t.inner, ?t.get())" },
  { 1, [[
local ?t = { held = @list }
@holder.s, ?t.text = $text, $str .. tick
local ?v = ($moment and $unusual or 1) + 1
>declare !v:num
if ?v ~= 2 then note(?t.held, ?t.text) end]] },
}
