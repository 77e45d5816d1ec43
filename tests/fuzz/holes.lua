-- Statements that make and measure holes, as templates (see writer.lua). Which border such a table
-- has, and the order of its keys, must depend only on what was done to it.
return {
  leaves = { { 1, "local ?v = $sparse\n>declare !v:sparse" } },
  { 3, "@sparse[$key] = $num" }, { 2, "@sparse[$key] = nil" }, { 2, "@sparse[$key] = $late" },
  { 3, "note(#@sparse)" }, { 2, "local _ = #@sparse" }, { 1, "note(rawlen(@sparse))" }, { 2, "note(keys_of(@sparse))" },
  { 3, "if #@sparse < 40 then @sparse[#@sparse + 1] = $num end" },
  { 1, "if #@sparse < 40 then @sparse[#@sparse + 1] = $late end" },
  { 2, "if #@sparse < 40 then table.insert(@sparse, $number) end" },
  { 1, "if #@sparse < 40 then table.insert(@sparse, $late) end" },
  { 2, "@sparse[#@sparse] = nil" }, { 2, "note(table.remove(@sparse))" },
  { 1, "for ?i = 1, $int % 9 do @sparse[?i] = ?i end" }, { 1, "for ?i = $int % 9, 1, -1 do @sparse[?i] = ?i end" },
  { 1, "for ?i = 1, $int % 9 do @sparse[?i] = nil end" }, { 1, "@sparse.$extra = $late" },
  { 1, "local ?t = { $late, $num, $late }\n?t[$key] = 1\n?t[$key] = $late\nnote(#?t, keys_of(?t))" },
  { 1, "local ?t = { x = $late }\n?t[$key] = 1\n?t.y = 2\n?t[$key] = 3\nnote(keys_of(?t), #?t)" },
  { 1, "for ?k in pairs(@sparse) do note(?k) end" },
}
