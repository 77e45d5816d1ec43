-- A loop is built by a forecast of what it does. A wrong forecast must cost the code nothing.
local ir = require "support.ir"

-- Its feedback has a call, which no iteration makes where `logs` is a constant.
local function double(x, logs) if logs then os.time() end return x * 2 end
for i = 1, 10000 do double(i, i % 2 == 0) end

ir.of(function(t, n) local sum = 0 for i = 1, n do sum = sum + double(i, false) + t.x end return sum end, {x = 1}, 50)
  .loop:lacks("CALL_C", "Table.shape", "STORE")

-- A call on the way out of a loop is no part of an iteration.
ir.of(function(t, n) for i = 1, n do if i * t.x > 40 then return (os.time()) end end end, {x = 1}, 50)
  .loop:lacks "Table.shape"

-- What the first iteration changes is not kept for the others, and the rest is.
local count = ir.of(function(t, n) for _ = 1, n do t.y = t.y + t.x end end, {x = 1, y = 0}, 50)
count.loop:lacks "Table.shape":has "STORE"
