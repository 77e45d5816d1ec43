-- A path keeps a limited number of facts and drops the oldest. So it may still know that a cell's
-- payload is a float node when it no longer knows the cell's tag.
local ir = require "support.ir"

-- Their feedback has several tags, so where they are inlined no guard makes the tag known again.
local function copy(from, to) to.y = from.x end
local function add(from, to) to.y = from.x + 0 end
for _ = 1, 100 do
  for _, x in ipairs {1, 1.5} do
    copy({x = x}, {y = 0})
    add({x = x}, {y = 0})
  end
  copy({x = "text"}, {y = 0})
end

-- Each product is one fact. There are a few more than a path can keep.
local PRODUCT_COUNT = 260

-- ir.of() tells functions apart by their lines, so each starts below the last.
local line = 100

local function store_and_use(use, earlier_count)
  line = line + 1
  local source = ("\n"):rep(line) .. "local use = ... return function(t, u, x, k) "
    .. ("k = k * 3 "):rep(earlier_count) .. "t.x = x + 0.5 "
    .. ("k = k * 3 "):rep(PRODUCT_COUNT - earlier_count) .. "use(t, u) return k end"
  return load(source, "=subject")(use)
end

for _, use in ipairs {copy, add} do
  local has_parted_them = false
  for earlier_count = 1, 64 do
    local subject, t, u = store_and_use(use, earlier_count), {x = 0.5}, {y = 0}
    local nodes = table.concat(ir.of(subject, t, u, 1.5, 1), "\n")
    subject(t, u, 2.25, 1)
    assert(u.y == 2.75)
    if nodes:find "FLOAT_TO_BITS" and not nodes:find "LOAD %[[^\n]*cell.payload" then
      has_parted_them = true
    end
  end
  assert(has_parted_them, "no subject lost the tag and kept the payload")
end

-- The names that a function uses have alias classes of their own, however many others its shapes have.
local names = {}
for i = 1, 60 do names[i] = ("key%d = %d"):format(i, i) end
local wide = load("return {" .. table.concat(names, ", ") .. "}")()
ir.of(function(t)
  local first = t.key1
  t.key20, t.key21, t.key22, t.key23, t.key24 = 0, 0, 0, 0, 0
  return first + t.key1
end, wide):count("LOAD *cell.payload", 1)
