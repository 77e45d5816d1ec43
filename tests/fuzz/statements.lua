-- Statements, as templates (see writer.lua). What keeps a loop finite is on its first line, where
-- shrinking cannot take it away.
return {
  leaves = { { 1, "local ?v = $int\n>declare !v:int" }, { 2, "local ?v = $num\n>declare !v:num" } },

  -- Variables.
  { 3, "local ?v = $str\n>declare !v:str" },
  { 2, "local ?v = $bool\n>declare !v:bool" },
  { 2, "local ?v = $any\n>declare !v:any" },
  { 1, "local ?v <const> = $number\n>declare v:num" },
  { 2, "local ?v = $list\n>declare !v:list" },
  { 1, "local ?v = $sparse\n>declare !v:sparse" },
  { 1, "local ?v = $map\n>declare !v:map" },
  { 3, "local ?v = $record\n>declare !v:record" },
  { 3, "local ?v = $object\n>declare !v:object" },
  { 2, "local ?v = $holder\n>declare !v:holder" },
  { 1, "local ?v = $func\n>declare !v:func", level = 2 },
  { 8, "!int = $int" }, { 6, "!int = !int + $int" }, { 8, "!num = $num" }, { 6, "!num = !num + $num" },
  { 2, "!str = $short" }, { 1, "!bool = $bool" }, { 2, "!any = $any" }, { 1, "!list = $list" },
  { 2, "!record = $record" }, { 1, "!object = $object" }, { 1, "!holder = $holder" }, { 1, "!func = $func", level = 2 },
  { 2, "local ?v = $num\n?v, !num = !num, ?v\n>declare !v:num" },
  { 2, "note($any, $num)" },
  { 1, "pause($num)" },

  -- Long strings that share their bytes.
  { 1, [[
local ?v, ?w = grown($short), grown($short, true)
for ?i = 1, 3 do
  ?w, ?v = ?v, ?v:sub(?i) .. $short
  note(#?w, ?w:byte(-1), ?v:byte(?i), ?w:sub(?i, ?i), ?w:find('%w+$', -9), ?v:match('^%w*'), ?w < ?v, ?w == ?v)
  >loop 3 i:index v:str w:str
end
>declare v:str w:str]] },

  -- More live values than there are registers, across a block and rotated by a loop.
  { 2, [[
local ?a, ?b, ?c, ?d, ?e, ?f, ?g, ?h = @int + 1, @int * 3, @int - 5, @int ~ 9, tick, tick * 7, - @int, $int
local ?p, ?q, ?r, ?s, ?t, ?u, ?v, ?w = @num + 1, @num * 0.5, @num - 2, @num / 3, tick / 4, @num * 3, - @num, $num
for ?i = 1, $int % 4 do
  ?a, ?b, ?c, ?d, ?e, ?f, ?g, ?h = ?b, ?c + ?i, ?a, ?e, ?d, ?g ~ ?a, ?h, ?f
  ?p, ?q, ?r, ?s, ?t, ?u, ?v, ?w = ?q, ?p, ?s + ?a / 8, ?t, ?r, ?w, ?u * 0.5, ?v
  >loop 3 i:index !a:int !e:int !p:num !w:num
end
note(?a + ?b * 3 - ?c + (?d ~ ?e) + ?f * 5 - ?g + ?h * 7, ?p - ?q, ?r - ?s, ?t - ?u, ?v - ?w)]] },

  -- Tables.
  { 4, "@holder.x = $num" }, { 2, "@holder.y = @holder.y + $num" }, { 3, "@holder.n = $int" },
  { 1, "@holder.s = $short" }, { 2, "@holder.$extra = $num" }, { 1, "@holder.$extra = nil" },
  { 1, "@holder[$field] = $num" }, { 1, "rawset(@holder, $field, $num)" },
  { 1, "@holder.x, @holder.y = @holder.y, @holder.x" },
  { 5, "local ?v, ?i = $num or 0, $int\n@list[?i % #@list + 1] = ?v" },
  { 2, "local ?v = $num\nif #@list < 40 then @list[#@list + 1] = ?v end" },
  { 1, "local ?v = $num\nif #@list < 40 then table.insert(@list, ?v) end" },
  { 1, "local ?v = $num or 0\nif #@list < 40 then table.insert(@list, tick % #@list + 1, ?v) end" },
  { 1, "if #@list > 2 then @list[#@list] = nil end" },
  { 1, "local ?v = #@list > 2 and table.remove(@list) or 0\n>declare !v:num" },
  { 1, "if #@list > 2 then table.remove(@list, 1) end" },
  { 1, "@list[1], @list[#@list] = @list[#@list], @list[1]" },
  { 2, "for ?i = 2, #@list do @list[?i] = tonumber(@list[?i - 1]) and @list[?i - 1] / 2 + ?i or 1 end" },
  { 4, "@sparse[$key] = $num" }, { 2, "@sparse[$key] = nil" }, { 1, "rawset(@sparse, $key, $num)" },
  { 1, "@sparse[tick == $round and $unusual or 1] = $num" },
  { 1, "for ?i = $int % 9, 1, -1 do @sparse[?i] = ?i * $number end" },
  { 3, "@map[$name] = $int" }, { 1, "@map[$name] = nil" }, { 1, "@map.k1 = (@map.k1 or 0) + $int" },
  { 1, [[
local ?t = { $int % 50, $int % 50, tick, 7, $int % 50 }
table.sort(?t, function(a, b) return a > b end)
local ?v = table.concat(?t, ' ')
>declare !v:str]] },

  -- Branches.
  { 6, "if $bool then\n  >block\nend" },
  { 5, "if $bool then\n  >block\nelse\n  >block\nend" },
  { 2, "if $any then\n  >block\nelseif $bool then\n  >block\nelse\n  >block\nend" },
  { 2, "if $moment then\n  >block\nend" },
  { 4, "if $bool then break end", inside = "loop" },
  { 1, "if $bool and $bool then return $results end", inside = "function" },
  { 1, "if $moment then return $results end", inside = "function" },
  { 1, "do\n  if $bool then goto ?skip end\n  >block\n  ::?skip::\nend" },

  -- Loops.
  { 8, "for ?i = 1, 5 do\n  >loop 5 i:index\nend" },
  { 3, "for ?i = 1, $int % 7 do\n  >loop 4 i:index\nend" },
  { 2, "for ?i = 6, $int % 4, -2 do\n  >loop 3 i:index\nend" },
  { 3, "for ?i = 1, #@list do\n  >loop 16 i:index\nend" },
  { 1, "for ?i = 1, 4, $int % 3 * 2 - 1 do\n  >loop 3 i:index\nend" },
  { 1, "for ?x = 0.5, 2, 0.5 do\n  >loop 4 x:num\nend" },
  { 1, "for ?x = $moment and 1.0 or 1, $moment and 3.5 or 3 do\n  >loop 3 x:num\nend" },
  { 1, "for ?i = math.maxinteger - 2, $moment and math.huge or math.maxinteger do\n  >loop 3 i:int\nend" },
  { 1, "for ?i = math.mininteger + 4, math.mininteger, -2 do\n  >loop 3 i:int\nend" },
  { 2, "local ?i = 0 while ?i < 5 and $bool do ?i = ?i + 1\n  >loop 4 i:index\nend" },
  { 2, "local ?i = 0 repeat ?i = ?i + 1\n  >loop 3 i:index\nuntil ?i > 3 or $bool" },
  { 2, "for ?i = 1, 4 do\n  if $bool then goto ?continue end\n  >loop 4 i:index\n  ::?continue::\nend" },
  { 1, "do local ?i = 0 ::?again:: ?i = ?i + 1 if ?i < 4 then\n  >block 3 i:index\n  goto ?again\nend end" },
  { 1, [[
do
  for ?i = 1, 3 do
    for ?j = ?i, 3 do
      >loop 6 i:index j:index
      if $bool and $bool then goto ?out end
    end
  end
  ::?out::
end]] },
  -- A loop with two entrances.
  { 1, [[
do local ?i = 0 if $bool then goto ?middle end ::?top:: do
  >block 3 i:index
end ::?middle:: ?i = ?i + 1 if ?i < 4 then goto ?top end end]] },

  -- Iterators. The bodies of loops over `next` do not depend on its order.
  { 4, "for ?i, ?v in ipairs(@list) do\n  >loop 16 i:index v:num\nend" },
  { 2, "for ?i, ?v in ipairs(@sparse) do if ?i > 6 then break end\n  >loop 5 i:index v:num\nend" },
  { 2, "for ?k, ?v in pairs(@map) do !int = !int + ?v * #?k end" },
  { 1, "for ?k, ?v in next, @map do @map[?k] = ?v % 5 ~= 0 and ?v + 1 or nil end" },
  { 2, "for ?k, ?v in pairs(@sparse) do !int = !int + weigh(?k) * weigh(?v) end" },
  { 1, "for ?k, ?v in pairs(@list) do !int = !int ~ ?k * weigh(?v) end" },
  { 2, "for ?k, ?v in pairs(@holder) do !int = !int + weigh(?k) * weigh(?v) end" },
  { 1, "for ?k in pairs(@sparse) do if weigh(?k) % 2 == 0 then @sparse[?k] = nil end end" },
  { 1, "local ?k = next(@map) while ?k do !int = !int + #?k ?k = next(@map, ?k) end" },
  { 1, "for ?i, ?v in step_to, $int % 5, 0 do\n  >loop 3 i:index v:num\nend" },
  -- Lua 5.4.4 fails to close the loop's value at a `break` that closes something else too.
  { 1, "for ?i in range($int % 5), nil, nil, closer($int) do\n  >unbroken 3 i:index\nend" },
  { 1, "for ?i in range($int % 5), nil, nil, closer($int) do if ?i > $int % 4 then break end end" },
  { 1, "for ?word in ($short):gmatch('%a+') do\n  >loop 3 word:str\nend" },

  -- Calls and closures.
  { 16, "!num = !num + $call" }, { 16, "local ?v = $call\n>declare !v:num" }, { 8, "@holder.y = $call" },
  { 3, "local ?a, ?b, ?c = @triple($num, $holder)\n>declare !a:num !b:int !c:str" },
  { 3, "local ?a, ?b, ?c = @spread($arguments)\n>declare !a:any !b:any !c:any" },
  { 2, "note(@spread($arguments))" }, { 2, "@compute($int, $num)" },
  { 3, "local ?a, ?b = ...\n>declare !a:any !b:any" },
  { 2, "for ?i = 1, select('#', ...) do local ?v = select(?i, ...) or 0\n  >loop 4 i:index v:num\nend" },
  { 1, "local ?v = table.pack(...)\n>declare v:sparse" },
  { 4, "local function ?f(?a, ?b)\n  >function func !a:num !b:num\nend\n>declare !f:func", level = 2 },
  { 1, [[
local ?closures = {}
for ?i = 1, 3 do
  local ?v = $int
  ?closures[?i] = function() ?v = ?v + ?i return ?v end
  >loop 3 i:index !v:int
end
for ?i, ?f in ipairs(?closures) do note(?f() + ?f()) end]] },

  -- Errors.
  { 2, "note(pcall(function()\n  >closure\nend))" },
  { 2, "note(pcall(function(?a)\n  >closure !a:num\n  if $bool then error($thrown) end\nend, $num))" },
  { 1, "note(xpcall(function()\n  >closure\n  assert($bool, $text)\nend, function(e) return e == $text end))" },
  { 2, "local ?ok, ?v = pcall(@func, $num, $any)\nnote(?v)\n>declare !ok:bool" },
  { 1, "local ?ok, ?v = pcall(@compute, $int, $num)\nnote(?v)\n>declare !ok:bool" },
  { 1, "if tick == $round then error($thrown) end" },
  { 2, "do\n  local ?c <close> = closer($int)\n  >block\nend" },
  { 1, "local ?c <close> = $bool and closer($int) or nil" },

  -- Coroutines.
  { 1, [[
local ?next = coroutine.wrap(function(?a)
  for ?i = 1, 3 do coroutine.yield(?i * $number)
    >closure 3 i:index
  end
end)
for ?v in ?next do
  >loop 6 v:num
end]] },
  { 1, [[
local ?thread = coroutine.create(function(?a)
  local ?b = coroutine.yield(?a, $int)
  >closure !a:num !b:num
  return pause(?b)
end)
for ?i = 1, $int % 5 do note(coroutine.resume(?thread, $num)) end
note(coroutine.status(?thread), coroutine.close(?thread))]] },
}
