-- Loops over arrays of one type, which get fast loops, as templates (see writer.lua). Each makes three
-- arrays, ?a, ?b and ?c, and an offset ?k. Late in the program two of the arrays may be one, an item
-- may be of another type, or the range may go too far.
local function arrays(item)
  return ([[
local ?a, ?b, ?c, ?k, ?n = {}, {}, {}, $moment and tick %% 9 - 4 or 1, $moment and 36 or 14 + tick %% 13
for ?i = $moment and 0 or 1, 32 do ?a[?i], ?b[?i], ?c[?i] = %s, %s, %s end
if $moment then ?b = ?a end
if $moment then ?c = ?b end
if $moment then ?c[tick %% 32 + 1] = $unusual end
]]):format(item:format "?i", item:format "(?i * 7 % 5)", item:format "(tick + ?i)")
end

local INTEGERS, FLOATS = arrays "%s * $small", arrays "(%s + 0.5) * $fraction"
local RANGES = { "for ?i = 5, ?n do", "for ?i = ?n, 5, -1 do" }
local REPORT = "\nnote(?x, table.unpack(?a, 1, 32))\nnote(table.unpack(?b, 1, 32))"

local either = {
  "?a[?i] = ?b[?i + ?k] $operator ?c[?i] * ?x", "?a[?i + ?k] = ?b[?i] - ?c[?i + 1] + $number",
  "?a[?i], ?b[?i - ?k] = ?c[?i] + ?x, ?a[?i] - ?b[?i]", "?a[?i] = ?a[?i] + ?b[9 + ?k] * ?c[?i]",
  "?x = ?x + ?a[?i] - ?c[?i - ?k]", "?a[?i] = ?a[?i - 1] + ?c[?i]", "?b[?i] = $number ?x = ?x + ?a[?i + ?k]",
  "?a[?i] = ?c[?n + 1 - ?i] % $divisor", "?b[?i + ?k] = tick % 2 == 0", "?a[?i] = true ?b[?i + ?k] = $moment",
  "if ?c[?i] $comparison ?b[?i] then ?a[?i] = ?b[?i + ?k] else ?x = math.max(?x, ?c[?i]) end",
  "if ?c[?i] > $small * 9 then break end ?a[?i] = ?c[?i] + ?b[?i]",
  "?a[?i] = ?c[?i] + ?x if ?b[?i] > 900 then break end",
}
local on_integers = { "?a[?i] = ?b[?i] << 3 ~ ?c[?i + ?k] >> 1 | ?x", "?x = ?x ~ ?b[?i] & ?c[?i]" }
local on_floats = {
  "?a[?i] = math.sqrt(math.abs(?b[?i + ?k])) / -?c[?i]", "?a[?i] = ?b[?i] % ?c[?i] + ?c[?i] // $fraction",
  "?a[?i] = 2 ^ (?i - ?k) + 0.5 ^ ?b[?i]",
}

local templates = { leaves = {} }
local function add(start, first_value, bodies)
  for i, body in ipairs(bodies) do
    local range = RANGES[i % 3 == 0 and 2 or 1]
    local template = ("%slocal ?x = %s\n%s %s end%s"):format(start, first_value, range, body, REPORT)
    table.insert(templates.leaves, { 1, template })
  end
end
add(INTEGERS, "$small", either)
add(INTEGERS, "$small", on_integers)
add(FLOATS, "$fraction", either)
add(FLOATS, "$fraction", on_floats)
local over_ipairs = "local ?x = 0.0\nfor ?i, ?v in ipairs(?c) do ?a[?i] = ?v * $fraction end"
table.insert(templates.leaves, { 2, FLOATS .. over_ipairs .. REPORT })
return templates
