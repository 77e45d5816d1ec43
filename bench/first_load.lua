-- first_load.lua FILE...: the CPU time that `load` takes for text that it has not seen, in
-- milliseconds, least of five rounds. It runs on any Lua.
local round = 0

local function report(name, texts)
  local least = math.huge
  for _ = 1, 5 do
    round = round + 1
    local chunk_name = "@" .. round
    collectgarbage()
    local start = os.clock()
    for _, text in ipairs(texts) do load(text, chunk_name) end
    least = math.min(least, os.clock() - start)
  end
  print(("%s_ms %.1f"):format(name, least * 1000))
end

local function numbered(count, pattern)
  local texts = {}
  for i = 1, count do texts[i] = pattern:gsub("#", i) end
  return texts
end

local files = {}
for i, path in ipairs(arg) do
  local file = assert(io.open(path))
  files[i] = file:read("*a")
  file:close()
end
report("files", files)
report("snippets", numbered(100000, "local t = {field# = 1} return t.field#"))

-- Each of the rest comes in two sizes, to show that time is linear.
for _, scale in ipairs { 1, 4 } do
  local records = numbered(12500 * scale, "{id = #, name = 'n#', tags = {'a', 'b'}},")
  report("data_x" .. scale, { "return {" .. table.concat(records, "\n") .. "}" })
  report("statements_x" .. scale, { ("x = x + y * 2 if x > 3 then f(x, 'a') end\n"):rep(12500 * scale) })
  local level = "local function f() " .. ("x = x + 1 "):rep(1000)
  report("nesting_x" .. scale, { level:rep(40 * scale) .. (" end"):rep(40 * scale) })
end
