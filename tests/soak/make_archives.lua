-- make_archives.lua ARCHIVER WARM_COUNT: writes the soak test's modules and archives into the current
-- folder. Each module gives a function that makes the record of its number; see actions.lua.
--
--   archive      modules    numbers
--   modules.apa  `plain_N`  1 to 40; their scripts come and go, and their atoms and shapes with them
--   heap.apa     `in_heap`  41 to 44; it is a list of such functions and of a record from each
--   warm.apa     `warm_N`   WARM_COUNT of them from 45, with machine code
local archiver, warm_count = arg[1], tonumber(arg[2])

local function write(name, text)
  local file <close> = assert(io.open(name .. ".lua", "w"))
  assert(file:write(text))
end

local function maker(number)
  return (("function() local record = {number = #} record.key# = 'value#' return record end"):gsub("#", number))
end

local function write_modules(prefix, first, last)
  local names = {}
  for number = first, last do
    names[#names + 1] = prefix .. number
    write(prefix .. number, "return " .. maker(number))
  end
  return table.concat(names, " ")
end

local function create(arguments)
  assert(os.execute(("APOLUNE_OPTIONS=--jit=eager '%s' create -q -o %s"):format(archiver, arguments)))
end

create("modules.apa " .. write_modules("plain_", 1, 40))

local entries = {}
for number = 41, 44 do entries[#entries + 1] = ("entry(%s)"):format(maker(number)) end
write("in_heap", ("local function entry(make) return {make = make, record = make()} end return {%s}")
  :format(table.concat(entries, ", ")))
create "heap.apa --init in_heap"

write("train", ([[
  for name in (%q):gmatch "%%S+" do
    local make = require(name)
    for _ = 1, 100 do make() end
  end]]):format(write_modules("warm_", 45, 44 + warm_count)))
create(("warm.apa --warm --train '%s' train.lua"):format(arg[-1]))
