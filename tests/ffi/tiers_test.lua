-- Machine code that has only met other values gives C data the same answers as the interpreter.
local ffi = require "apolune.ffi"
local jit = require "support.jit"

ffi.cdef "enum answer { YES = 1 };"
local Anything = ffi.metatype("struct { int n; }", { __eq = function() return true end })
local data = { ffi.new "void *", ffi.new "int[1]", ffi.new("int64_t", 1), ffi.new("enum answer", 1),
               Anything(), Anything }
local others = { n = 7, nil, false, 1, 1.0, "YES", {}, io.stdout }

local bodies = {
  "a == nil", "a ~= true", "a == 1", "a == 1.0", "a == 100000", "a == 'YES'", "a == b", "b == a", "a == io.stdout",
  "type(a)", "type(a) == 'table'", "type(a) == 'userdata'", "type(a) == 'cdata'", "type(a) == type(b)",
  "(function() local name = type(a) return name == 'table' or name end)()", "select(2, pcall(type, a))",
  "tonumber(a)", "getmetatable(a)", "rawequal(a, b)", "pcall(function() return a.write end)",
}

-- Each function is new, so its feedback has only the values that it is trained with.
local count = 0
for _, body in ipairs(bodies) do
  for _, trained_count in ipairs { others.n - 1, others.n } do
    count = count + 1
    local action = load(("local id = %d return function(a, b) return (%s) end"):format(count, body))()
    local compiled = jit.counted(function()
      for _ = 1, 3 do
        for i = 1, trained_count do action(others[i], others[i % trained_count + 1]) end
      end
    end)["jit.compiled"]
    assert(compiled > 0 or not jit.keeps_code)
    local answers = {}
    for _, a in ipairs(data) do
      for i = 1, others.n do answers[#answers + 1] = { a, others[i], action(a, others[i]) } end
    end
    jit.interpreted(function()
      for _, case in ipairs(answers) do assert(rawequal(action(case[1], case[2]), case[3]), body) end
    end)
  end
end

do -- Other userdata do not keep machine code from running.
  local function classify(value) return value == nil or value == "text" or type(value) end
  jit.stays(function() assert(classify(io.stdout) == "userdata" and classify {} == "table" and classify(nil)) end)
end

do -- C data lives while a variable in scope holds it, since a pointer into it may be in use.
  local has_died
  local function note_death() has_died = true end
  local weak = setmetatable({}, { __mode = "v" })
  local function use()
    has_died = false
    local finalized, plain = ffi.gc(ffi.new("int[1]", 5), note_death), ffi.new("int[1]", 6)
    local first, second = ffi.cast("int *", finalized), plain + 0
    weak[1] = plain
    collectgarbage()
    assert(not has_died and weak[1] and first[0] + second[0] == 11)
  end
  jit.settle(function()
    use()
    collectgarbage()
  end)
end
