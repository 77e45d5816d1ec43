-- LuLPeg (LPeg in pure Lua) builds a JSON grammar and parses a web API's reply.
local C = require "common"
local L = require "lulpeg"
local P, R, S, V = L.P, L.R, L.S, L.V
local ws = S " \n\t" ^ 0
local function list(item) return (item * (ws * "," * item) ^ 0) ^ -1 * ws end
local json = P { "value",
  value = ws * (V "object" + V "array" + V "string" + V "number" + P "true" * L.Cc(true) + P "false" * L.Cc(false)),
  number = (P "-" ^ -1 * R "09" ^ 1 * ("." * R "09" ^ 1) ^ -1) / tonumber,
  string = '"' * L.Cs((P '\\"' / '"' + (1 - P '"')) ^ 0) * '"',
  array = "[" * L.Ct(list(V "value")) * "]",
  object = "{" * L.Cf(L.Ct "" * list(L.Cg(ws * V "string" * ws * ":" * V "value")), rawset) * "}",
}
local rows = {}
for i, r in ipairs(C.records(300)) do
  rows[i] =
    ('{"id": %d, "name": "%s", "active": %s, "score": %.3f, "tags": ["%s"],\n "address": {"city": "%s", "zip": %d}}')
    :format(r.id, r.name, tostring(r.active), r.score, table.concat(r.tags, '", "'), r.address.city, r.address.zip)
end
local text, count, value = "[" .. table.concat(rows, ",\n") .. "]", 0
for _ = 1, C.rounds(32) do
  value = assert(json:match(text))
  count = count + #value
end
C.report("lulpeg_json", count, C.digest(value))
