-- seeds.lua FOLDER TEST...: writes first inputs for the targets, from those of our tests. See seeds.sh.
local apolune = require "apolune"
local folder = arg[1]
local counts, seen = {}, {}

local function save(target, bytes)
  if #bytes > 4096 or seen[target .. bytes] then return end
  seen[target .. bytes], counts[target] = true, (counts[target] or 0) + 1
  if counts[target] > 400 then return end
  local file <close> = assert(io.open(("%s/%s/%d"):format(folder, target, counts[target]), "wb"))
  file:write(bytes)
end

-- Paragraphs are small enough to mutate, and most of them compile alone.
for i = 2, #arg do
  local file <close> = assert(io.open(arg[i], "rb"))
  for text in (file:read "a" .. "\n"):gmatch "(.-\n)\n" do
    local main = load(text, "=seed", "t")
    if main then
      save("source", text)
      save("code_data", text .. apolune.dumpcache(main))
      save("chunk", string.dump(main, #text % 2 == 0))
      save("code_data", text .. apolune.dumpcache(main))
    end
  end
end

-- The strings in the test of C declarations are good and bad ones.
do
  local file <close> = assert(io.open("ffi/declarations_test.lua", "rb"))
  local text = file:read "a"
  for declarations in text:gmatch "%[%[(.-)%]%]" do save("declarations", declarations) end
  for declarations in text:gmatch '%["(.-)"%] =' do save("declarations", declarations) end
end

-- A hook sees what the tests of the libraries pass to them, and changes no error message.
local function save_pattern(subject, pattern) save("pattern", pattern .. "\n" .. subject) end
local savers = {
  [string.find] = save_pattern, [string.match] = save_pattern,
  [string.gmatch] = save_pattern, [string.gsub] = save_pattern,
  [string.format] = function(...) save("format", table.concat({ ... }, "\n")) end,
  [string.unpack] = function(format, data) save("pack", format .. "\n" .. data) end,
  [string.pack] = function(format) save("pack", format .. "\n" .. ("\0\1"):rep(20)) end,
  [require("apolune.buffer").decode] = function(bytes) save("serialised", "\n" .. bytes) end,
}
debug.sethook(function()
  local call, values = debug.getinfo(2, "fr"), {}
  if not savers[call.func] then return end
  for i = 1, call.ntransfer do values[i] = select(2, debug.getlocal(2, call.ftransfer + i - 1)) end
  pcall(savers[call.func], table.unpack(values))
end, "c")
for _, name in ipairs { "pattern", "string_format", "string_pack", "buffer_serialising" } do
  dofile(("lib/%s_test.lua"):format(name))
end
