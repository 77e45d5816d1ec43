#!/bin/bash
# A heap snapshot is JSON whatever bytes the heap has, and long chains take no C stack and linear time.
source ../support/shell.sh

cat >bytes.lua <<'END'
local keys = { "caf\u{E9} \u{1F600}", "\0\"\\\n", "\xFF", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82" }
Odd = setmetatable({}, { __name = "odd\xFE" })
for _, key in ipairs(keys) do Odd[key] = load("return function() end", "=" .. key)() end
for byte = 0, 255 do Odd[byte] = string.char(byte):rep(2000) end
Odd.cut = ("\u{20AC}"):rep(1000)
assert(require("apolune").heapsnapshot "bytes.heapsnapshot")
END
"$APOLUNE" bytes.lua
python3 - <<'END'
import json
file = json.load(open("bytes.heapsnapshot", encoding="utf-8"))
meta = file["snapshot"]["meta"]
assert len(file["nodes"]) == file["snapshot"]["node_count"] * len(meta["node_fields"])
assert len(file["edges"]) == file["snapshot"]["edge_count"] * len(meta["edge_fields"])
for text in ["caf\xe9 \U0001f600", '\0"\\\n', r"\xFF", r"\xC0\x80", r"\xED\xA0\x80", r"\xF4\x90\x80\x80",
             r"\xE2\x82", r"odd\xFE", r"function \xFF:1", "\1" * 1024, "\u20ac" * 341 + r"\xE2"]:
    assert text in file["strings"], text
END

# Each entry's key is the value of the one before, in the order that is worst for repeated passes.
cat >chains.lua <<'END'
local count = 100000
local list, keys = nil, {}
for i = 1, count do list, keys[i] = { list }, {} end
local chain, first = setmetatable({}, { __mode = "k" }), keys[1]
for i = count - 1, 1, -1 do chain[keys[i]] = keys[i + 1] end
keys = nil
local function descend(depth)
  if depth == 0 then return assert(require("apolune").heapsnapshot "chains.heapsnapshot") end
  return not descend(depth - 1)
end
descend(count)
print(tonumber(io.open("chains.heapsnapshot"):read(2000):match '"node_count":(%d+)') // count, first and list and nil)
END
prints "3	nil" "$APOLUNE" chains.lua
