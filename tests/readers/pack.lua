-- A format and some data. What `unpack` finds there packs again, to the size that `unpack` and
-- `packsize` gave, and unpacks to the same values.
return function(format, data)
  for _, value in ipairs { data, #data, -#data, 0.5 } do
    pcall(string.pack, format, value, value, value)
  end
  pcall(string.unpack, format, data, #data // 2 - #format)
  local is_fixed, size = pcall(string.packsize, format)
  local first = table.pack(pcall(string.unpack, format, data))
  if not first[1] then return false end
  local packed = string.pack(format, table.unpack(first, 2, first.n - 1))
  assert(#packed == first[first.n] - 1 and (not is_fixed or size == #packed))
  local second = table.pack(true, string.unpack(format, packed))
  assert(first.n == second.n)
  for i = 2, first.n do
    assert(first[i] == second[i] or first[i] ~= first[i] and second[i] ~= second[i])
  end
  return true
end
