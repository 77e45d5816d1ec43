-- djot parses a generated manual and renders it as HTML.
local C = require "common"
local djot = require "djot"
local rand, parts = C.rng(7), {}
local marks = { "*%s*", "_%s_", "`%s`", "[%s](http://example.org/a)", '"%s"', "{=%s=}",
  "[%s]{.note}", "%s[^n]", "%s --" }
local function text(n)
  local t = {}
  for i = 1, n do t[i] = C.words(rand, rand(7)) .. " " .. marks[rand(#marks)]:format(C.words(rand, rand(3))) end
  return table.concat(t, rand(2) == 1 and " " or "\n")
end
for i = 1, 600 do
  local kind = rand(8)
  if kind == 1 then parts[i] = ("#"):rep(rand(3)) .. " " .. C.words(rand, 3) .. " " .. i
  elseif kind == 2 then
    parts[i] = "- " .. text(1) .. "\n- " .. text(1) .. "\n\n  1. " .. text(1) .. "\n  2. " .. text(1)
  elseif kind == 3 then parts[i] = "> " .. text(3):gsub("\n", "\n> ")
  elseif kind == 4 then parts[i] = "``` lua\n" .. C.words(rand, 9) .. "\n" .. C.words(rand, 6) .. "\n```"
  elseif kind == 5 then parts[i] = "| a | b |\n|---|--:|\n| " .. text(1) .. " | " .. rand(999) .. " |\n| x | y |"
  else parts[i] = text(rand(8)) end
end
local input, bytes, html = table.concat(parts, "\n\n") .. "\n\n[^n]: A note.\n", 0
for _ = 1, C.rounds(8) do
  html = djot.render_html(djot.parse(input))
  bytes = bytes + #html
end
C.report("djot_html", bytes, select(2, html:gsub("<", "")))
