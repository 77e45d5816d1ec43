-- Matrices of floats as tables of rows: products, transposes and Gaussian elimination.
local function new_matrix(size, entry)
  local rows = {}
  for i = 1, size do
    local row = {}
    for j = 1, size do row[j] = entry(i, j) end
    rows[i] = row
  end
  return rows
end

local function transpose(a)
  return new_matrix(#a, function(i, j) return a[j][i] end)
end

local function multiply(a, b)
  local size = #a
  return new_matrix(size, function(i, j)
    local sum = 0.0
    for k = 1, size do sum = sum + a[i][k] * b[k][j] end
    return sum
  end)
end

-- The logarithm of the determinant's magnitude, with partial pivoting. It overwrites `a`.
local function log_determinant(a)
  local size, sum = #a, 0.0
  for column = 1, size do
    local best = column
    for i = column + 1, size do
      if math.abs(a[i][column]) > math.abs(a[best][column]) then best = i end
    end
    a[column], a[best] = a[best], a[column]
    local pivot_row = a[column]
    sum = sum + math.log(math.abs(pivot_row[column]))
    for i = column + 1, size do
      local row = a[i]
      local factor = row[column] / pivot_row[column]
      for j = column, size do row[j] = row[j] - factor * pivot_row[j] end
    end
  end
  return sum
end

local total = 0.0
for round = 1, 20 do
  local a = new_matrix(120, function(i, j) return (i * 31 + j * 17 + round) % 23 / 23 + (i == j and 9.5 or 0.5) end)
  total = total + log_determinant(multiply(a, transpose(a)))
end
print(("matrix %.4f"):format(total))
