-- Arrays of numbers and booleans: growth, strided stores, running sums, a stencil and a histogram.
local function count_primes(limit)
  local is_composite, count = {}, 0
  for i = 1, limit do is_composite[i] = false end
  for i = 2, limit do
    if not is_composite[i] then
      count = count + 1
      for multiple = i * i, limit, i do is_composite[multiple] = true end
    end
  end
  return count
end

local function running_sums(values)
  local sums, sum = {}, 0
  for _, value in ipairs(values) do
    sum = sum + value
    sums[#sums + 1] = sum
  end
  return sums
end

local function smooth(from, to)
  for i = 2, #from - 1 do to[i] = 0.25 * from[i - 1] + 0.5 * from[i] + 0.25 * from[i + 1] end
end

local function fullest_bucket(values, bucket_count)
  local buckets, most = {}, 0
  for i = 1, bucket_count do buckets[i] = 0 end
  for i = 1, #values do
    local bucket = values[i] % bucket_count + 1
    buckets[bucket] = buckets[bucket] + 1
    if buckets[bucket] > most then most = buckets[bucket] end
  end
  return most
end

local LENGTH = 20000
local values, heat, spare = {}, {}, {}
for i = 1, LENGTH do values[i], heat[i], spare[i] = i * 7919 % 1009, i % 97 + 0.5, 0.5 end

local checksum = 0
for round = 1, 200 do
  checksum = checksum + count_primes(2 * LENGTH + round) + fullest_bucket(running_sums(values), 256 + round)
  smooth(heat, spare)
  smooth(spare, heat)
end
print(("array %d %.6f"):format(checksum, heat[LENGTH / 2]))
