-- Calls: wide recursion, deep recursion, tail calls, backtracking, and walks of a tree.
local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local function ackermann(m, n)
  if m == 0 then return n + 1 end
  if n == 0 then return ackermann(m - 1, 1) end
  return ackermann(m - 1, ackermann(m, n - 1))
end

local function ways_to_pay(amount, coins, last)
  if amount == 0 then return 1 end
  if amount < 0 or last == 0 then return 0 end
  return ways_to_pay(amount - coins[last], coins, last) + ways_to_pay(amount, coins, last - 1)
end

local function grow(depth, label)
  if depth == 0 then return { label = label } end
  return { label = label, left = grow(depth - 1, label + 1), right = grow(depth - 1, label + 2) }
end

-- Returns the sum of the labels, and the height.
local function measure(node)
  if not node then return 0, 0 end
  local left_sum, left_height = measure(node.left)
  local right_sum, right_height = measure(node.right)
  return left_sum + right_sum + node.label, math.max(left_height, right_height) + 1
end

local checksum = 0
for round = 1, 9 do
  checksum = checksum + fibonacci(28) + ackermann(3, 7) + ways_to_pay(150 + round, { 1, 2, 5, 10, 50 }, 5)
  local tree = grow(14, round)
  for _ = 1, 6 do
    local sum, height = measure(tree)
    checksum = checksum + sum + height
  end
end
print(("recursion %d"):format(checksum))
