-- The manual's table of inlined built-ins names exactly those that have a row with work to do.
local function read(path) return assert(io.open("../" .. path)):read "a" end

local rows = {}
for id, work in read "src/model/builtins.h":gmatch "\n *X%(([%u%d_]+), +([%w_]+)," do
  if work ~= "NULL" then rows[id] = true end
end
assert(rows.ASSERT and rows.MATH_SIN, "both lists of rows were read")

local libraries = setmetatable({
  bit = require "apolune.bit",
  buffer = require("apolune.buffer").new(),
  ffi = require "apolune.ffi",
  table = setmetatable({ new = print, create = print }, { __index = table }),  -- not every state has these
}, { __index = _G })

-- A line of the table starts with its library, or with nothing if that is the same as before.
local section = assert(read "docs/fast-code.md":match "\n## Inlined built%-ins\n(.-)\n## ")
local library, prefix
for heading, names in section:gmatch "\n|([^|]*)|([^\n]*)" do
  local name = heading:match "`(%w+)`"
  if name or heading:find "basic" then library, prefix = libraries[name or "_G"], name and name .. "_" or "" end
  for word in names:gmatch "`([%w_]+)`" do
    if type(library[word]) == "function" then
      local id = (prefix .. word):upper()
      assert(rows[id], id .. " is in the manual but has no row")
      rows[id] = "listed"
    end
  end
end
for id, state in pairs(rows) do assert(state == "listed", id .. " is not in docs/fast-code.md") end
