-- Tables make the trip to JSON and back, and an error in C leaves the module usable.
local cjson = require "cjson"

local records = {}
for id = 1, 500 do records[id] = { id = id, name = "né\n" .. id, tags = { true, cjson.null, 0.5 } } end
assert(select(2, pcall(cjson.decode, "{")):find("Expected object key"))

local copy = cjson.decode(cjson.encode(records))
assert(#copy == #records)
for id, record in ipairs(copy) do
  assert(record.id == id and record.name == records[id].name)
  assert(record.tags[2] == cjson.null and record.tags[3] == 0.5)
end
