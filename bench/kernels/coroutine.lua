-- Coroutines: a pipeline of generators, yields from deep in a recursion, and a scheduler of short tasks.
local wrap, yield, resume = coroutine.wrap, coroutine.yield, coroutine.resume

local function numbers(limit)
  return wrap(function()
    for i = 1, limit do yield(i) end
  end)
end

local function without_multiples(source, divisor)
  return wrap(function()
    for value in source do
      if value % divisor ~= 0 then yield(value) end
    end
  end)
end

local function sum_of_pipeline(limit)
  local source, sum = numbers(limit), 0
  for _, divisor in ipairs({ 7, 5, 3 }) do source = without_multiples(source, divisor) end
  for value in source do sum = sum + value end
  return sum
end

local function bisect(first, last)
  if first > last then return end
  local middle = math.floor((first + last) / 2)
  bisect(first, middle - 1)
  yield(middle)
  bisect(middle + 1, last)
end

local function sum_of_walk(limit)
  local sum = 0
  for value in wrap(function() bisect(1, limit) end) do sum = sum + value end
  return sum
end

local function task(total)
  for step = 1, total % 20 do total = total + yield(step) end
  return total
end

local function run_tasks(count)
  local ready, sum = {}, 0
  for i = 1, count do ready[i] = coroutine.create(task) end
  while #ready > 0 do
    local waiting = {}
    for i, thread in ipairs(ready) do
      local _, value = resume(thread, i)
      sum = sum + value
      if coroutine.status(thread) == "suspended" then waiting[#waiting + 1] = thread end
    end
    ready = waiting
  end
  return sum
end

local checksum = 0
for round = 1, 50 do
  checksum = checksum + sum_of_pipeline(25000 + round) + sum_of_walk(25000 + round) + run_tasks(2000 + round)
end
print(("coroutine %.0f"):format(checksum))
