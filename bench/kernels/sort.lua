-- Sorting: `table.sort` on numbers, strings and records, and a merge sort and a heap sort in Lua.
local seed = 1
local function generate(count, make)
  local values = {}
  for i = 1, count do
    seed = seed * 16807 % 2147483647
    values[i] = make(seed % 1000000)
  end
  return values
end

local function merge_sort(values, spare, first, last, is_before)
  if first >= last then return end
  local middle = math.floor((first + last) / 2)
  merge_sort(values, spare, first, middle, is_before)
  merge_sort(values, spare, middle + 1, last, is_before)
  for i = first, middle do spare[i - first + 1] = values[i] end
  local left, right, left_count = 1, middle + 1, middle - first + 1
  for i = first, last do
    if left > left_count then break end
    if right <= last and is_before(values[right], spare[left]) then
      values[i], right = values[right], right + 1
    else
      values[i], left = spare[left], left + 1
    end
  end
end

local function sink(heap, parent, size)
  local value = heap[parent]
  while parent * 2 <= size do
    local child = parent * 2
    if child < size and heap[child] < heap[child + 1] then child = child + 1 end
    if value >= heap[child] then break end
    heap[parent], parent = heap[child], child
  end
  heap[parent] = value
end

local function heap_sort(values)
  for i = math.floor(#values / 2), 1, -1 do sink(values, i, #values) end
  for size = #values, 2, -1 do
    values[1], values[size] = values[size], values[1]
    sink(values, 1, size - 1)
  end
end

local function as_number(n) return n end
local function as_name(n) return "item" .. n end
local function as_record(n) return { rank = n } end
local function by_rank(a, b) return a.rank < b.rank end

local COUNT, checksum = 20000, 0
for round = 1, 12 do
  local numbers, names, records = generate(COUNT, as_number), generate(COUNT, as_name), generate(COUNT, as_record)
  local merged, heaped = generate(COUNT, as_record), generate(COUNT, as_number)
  table.sort(numbers)
  table.sort(names)
  table.sort(records, by_rank)
  merge_sort(merged, {}, 1, COUNT, by_rank)
  heap_sort(heaped)
  for i = round, COUNT, 100 do
    local sample = numbers[i] + tonumber(names[i]:sub(5)) + records[i].rank + merged[i].rank + heaped[i]
    checksum = (checksum * 7 + sample) % 1000000007
  end
end
print(("sort %d"):format(checksum))
