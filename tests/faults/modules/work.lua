local box = require "shapes"
return function(count, size)
  local total = 0
  for i = 1, count do total = total + box(size, i):area() + 4 end
  return total
end
