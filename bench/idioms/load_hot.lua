-- Generated functions, each of which is hot for a short while and then dropped.
local ROUNDS = tonumber(arg and arg[1]) or 170
local sum = 0
for r = 1, ROUNDS do
  for i = 1, 50 do
    local f = assert(load(("local t = ...; local s = 0; for i = 1, 3000 do local v = t[i %% #t + 1]; "
      .. "if v > %d then s = s + v * %d else s = s - i end end; return s")
      :format(i % 9, r * 50 + i)))
    sum = (sum + f { 3, 9, 4, 7, 1, 8 }) % 1000003
  end
end
print(sum)
