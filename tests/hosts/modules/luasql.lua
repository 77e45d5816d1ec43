-- Rows go into SQLite and come back as Lua values.
local environment = require("luasql.sqlite3").sqlite3()
local database = assert(environment:connect(":memory:"))

assert(database:execute("CREATE TABLE squares (n INTEGER, square INTEGER, name TEXT)"))
for n = 1, 200 do
  assert(database:execute(("INSERT INTO squares VALUES (%d, %d, '%s')"):format(n, n * n, database:escape("n'" .. n))))
end

local cursor, count = assert(database:execute("SELECT * FROM squares WHERE n % 2 = 0")), 0
for row in function() return cursor:fetch({}, "a") end do
  assert(row.square == row.n * row.n and row.name == "n'" .. row.n)
  count = count + 1
end
assert(count == 100)
assert(select(2, database:execute("SELECT nonsense")):find("no such column"))
assert(database:close() and environment:close())
