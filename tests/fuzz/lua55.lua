-- Statements that only Lua 5.5 has, as templates (see writer.lua). A variable of the kind `extras` is a
-- vararg table. Whether one is really made depends on what else is drawn for its function.
local function spread(parameters, first_lines)
  return "local function ?f(" .. parameters .. ")\n" .. first_lines .. "  >function spread t:extras\nend\n"
    .. ">declare f:spread\nnote(?f($arguments))\nnote(?f($num, $late, $str))"
end

return {
  leaves = { { 1, "local <const> ?a, ?b = $num, $small\n>declare a:num b:int" } },

  -- Functions with a vararg table.
  { 6, spread("...?t", ""), level = 2 },
  { 4, spread("?a, ...?t", "  note(?a, ?t.n, ?t[1], ?t[?t.n])\n"), level = 2 },
  { 3, spread("...?t", "  ?t[$key], ?t.n = $late, $moment and 5 or ?t.n\n"), level = 2 },
  { 3, "local function ?f(...?t) local s = 0 for i = 1, ?t.n do s = s + weigh(?t[i]) end return s end\n" ..
    "note(?f($arguments), ?f(), ?f($num, $late, $int))", has_own_varargs = true },
  { 3, "local function ?f(...?t) local s = 0 for i, v in ipairs(?t) do s = s + i * weigh(v) end return s end\n" ..
    "note(?f($arguments), ?f($num, $late, $int))", has_own_varargs = true },
  { 3, "local function ?f(?k, ...?t) return ?t[?k] end\n" ..
    "note(?f($key, $num, $str), ?f($moment and $unusual or 2, $num, $late), ?f($moment and $name or 'n', 1))",
    has_own_varargs = true },
  { 3, "local function ?f(...?t) return ?t end\nlocal ?v = ?f($num, $late)\n!int = $int\n" ..
    "if $moment then note(?v) end\nnote(?v.n, ?v[2])", has_own_varargs = true },
  { 3, "local function ?f(?n, ...?t) ?t.n = ?n return ... end\n" ..
    "note(pcall(?f, $moment and $wrong or $int % 7, $num, $late))\nnote(?f(2, $num), ?f(3, $late, $str))",
    has_own_varargs = true },
  { 2, "local function ?f(...?t) ?t[2] = ?t[1] local a, b, c = ... return c, b, a end\nnote(?f($arguments))",
    has_own_varargs = true },
  { 1, "local function ?f(..._ENV) return n end\nnote(?f($arguments))", has_own_varargs = true },

  -- What is done with one.
  { 8, "note(@extras.n, @extras[$key])" },
  { 6, "local ?v = @extras[$int % 3] or 0\n>declare !v:num" },
  { 6, "for ?i = 1, @extras.n do local ?v = @extras[?i] or 0\n  >loop 4 i:index v:num\nend" },
  { 2, "note(@extras[$moment and $field or 'n'], @extras.$extra)" },
  { 2, "@extras[$int % 4] = $num" }, { 2, "@extras.n = $int % 5" },
  { 2, "note(table.unpack(@extras, 1, @extras.n))" }, { 1, "note(@extras)" },

  -- Declarations. Most come with a `global *`, since other statements use any global.
  { 4, "do\n  global *\n  _ENV.?g, _ENV.?h = nil, nil\n  if $moment then _ENV.?h = $bool end\n" ..
    "  global ?g, ?h <const> = $int, $num\n  >block !g:global h:num\n  note(?g, ?h)\nend" },
  { 2, "do\n  global *\n  _ENV.?f = nil\n  global function ?f(?a, ?b)\n    >function func !a:num !b:num\n  end\n" ..
    "  >block f:func\n  note(?f($num, $num))\nend", level = 2 },
  { 2, "local ?v = $int\ndo global ?v ?v = tick end\nnote(?v, _ENV.?v, (function() global ?v return ?v end)())" },
  { 1, "local ?t = { a = $late }\nnote(pcall(function() local _ENV = ?t global a, b = tick, 2 return a + b end), ?t)" },
  { 1, "do\n  local <close> ?c = closer($int)\n  >block\nend" },

  -- Loops, whose first variable is their state, and which `pairs` may give something to close.
  { 2, "local ?c = closer($int)\n" ..
    "for ?k, ?v in pairs(setmetatable({}, { __pairs = function() return step_to, 3, 0, ?c end })) do\n" ..
    "  >loop 3 k:index v:num\nend" },
  { 2, "for ?i, ?v in step_to, 3, 0 do ?v = ?v + ?i\n  >loop 3 i:index !v:num\nend" },
  { 2, "for ?i = 1, 4 do set_local($moment and '?i', ?i + 2)\n  >loop 4 i:index\nend" },
  { 2, "for ?i, ?v in ipairs(setmetatable({ $number }, { __index = { 7, 8, 9 } })) do\n  >loop 3 i:index v:num\nend" },
  { 2, "for ?i = 1, 3 do local ?c <close> = closer(?i)\n  >loop 3 i:index\n  if $bool then break end\nend" },

  -- What __call and __close are given.
  { 3, "note(chained($int % 2)($num), chained($moment and $int % 18 or 1)($arguments))" },
  { 2, "note(pcall(chained($int % 4), $num))\nnote((function(?x) return chained(tick % 3)(?x) end)($num))" },
  { 2, "note(pcall(function()\n  local ?c <close> = counting_closer\n  >closure\n" ..
    "  if $bool then error($thrown) end\nend))" },
}
