-- A chunk from load() that holds a short loop and is called often, like a compiled template or rule.
-- With a second argument, the same body in a function.
local ROUNDS = tonumber(arg and arg[1]) or 570
local body = "local s = 0; for i = 1, #t do s = s + t[i] * i % 7 end; return s"
local f = arg and arg[2] and load("return function(t) " .. body .. " end")() or load("local t = ...; " .. body)
local t, sum = {}, 0
for i = 1, 100 do t[i] = i end
for _ = 1, ROUNDS do
  for _ = 1, 1000 do sum = sum + f(t) end
end
print(("%.0f"):format(sum))
