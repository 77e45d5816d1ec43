-- agreement.lua write|check SEED COUNT: makes COUNT each of several kinds of random subject. `write`
-- prints C that defines them, and `check` compares us with ./subjects.so, which was compiled from it.
local ffi = require "apolune.ffi"
local expect = require "support.expect"
local types = require "ffi.random_types"
local action, count = arg[1], tonumber(arg[3])
math.randomseed(tonumber(arg[2]))

local declarations, definitions, checks = { types.preamble, "extern int wrong;\n" }, { "int wrong;\n" }, {}
local function declare(...) table.insert(declarations, string.format(...)) end
local function define(...) table.insert(definitions, string.format(...)) end
local function check(subject, run) table.insert(checks, { subject = subject, run = run }) end

local function assert_same(what, ours, theirs)
  if ours ~= theirs then error(("%s: %q, but GCC has %q"):format(what, ours, theirs), 0) end
end

-- ---- Layouts ----

-- GCC gives a value in which every bit of the field is set, and no other.
local function add_bit_field(record, tag, field)
  local variable, type = tag .. "_" .. field.path, field.type
  declare("extern const %s %s;\n", record.name, variable)
  define("const %s %s = { .%s = -1 };\n", record.name, variable, field.path)
  check(record.text, function(C)
    local ours, size = ffi.new(record.name), ffi.sizeof(record.name)
    local ones = type.is_bool or type.is_signed and -1 or ~(-1 << type.bits)
    ours[field.path] = ones
    assert_same(field.path, ffi.string(ours, size), ffi.string(C[variable], size))
    assert(C[variable][field.path] == ones, field.path)
  end)
end

local function add_layout(record, tag)
  local facts = { ("sizeof(%s)"):format(record.name), ("__alignof__(%s)"):format(record.name) }
  local paths = {}
  for _, field in ipairs(record.fields) do
    if not field.is_bit_field then
      table.insert(paths, field.path)
      table.insert(facts, ("__builtin_offsetof(%s, %s)"):format(record.name, field.path))
    end
  end
  declare("%sextern const long %s_facts[];\n", record.text, tag)
  define("const long %s_facts[] = { %s };\n", tag, table.concat(facts, ", "))
  check(record.text, function(C)
    local theirs = C[tag .. "_facts"]
    assert_same("size", ffi.sizeof(record.name), theirs[0])
    assert_same("alignment", ffi.alignof(record.name), theirs[1])
    for i, path in ipairs(paths) do assert_same(path, ffi.offsetof(record.name, path), theirs[i + 1]) end
  end)
  for _, field in ipairs(record.fields) do
    if field.is_bit_field then add_bit_field(record, tag, field) end
  end
end

-- Only records with few leaves go inside others, so that none grows large.
local function add_records(prefix, is_passable)
  local records, small = {}, {}
  for number = 1, count do
    local record = types.record(prefix .. number, small, is_passable)
    add_layout(record, prefix .. number)
    table.insert(records, record)
    if #record.leaves <= 4 then table.insert(small, record) end
  end
  return records
end

add_records("laid", false)
local passable = add_records("passed", true)

-- ---- Constant expressions ----

for number = 1, count do
  local text = types.expression(3)
  declare("extern const long value%d[2];\n", number)
  declare("enum { VALUE%d = (long)(%s), SIZE%d = sizeof(%s) };\n", number, text, number, text)
  define("const long value%d[2] = { VALUE%d, SIZE%d };\n", number, number, number)
  check(text, function(C)
    assert_same("value", C["VALUE" .. number], C["value" .. number][0])
    assert_same("size", C["SIZE" .. number], C["value" .. number][1])
  end)
end

-- ---- Calls ----

-- A random value, under the same name in both languages: statements that make it, and a condition
-- that holds for it.
local function new_value(type, name)
  local value = { c_making = ("%s %s;"):format(type.name, name), c_test = "1", lua_test = "true",
    lua_making = type.leaves and ("local %s = ffi.new %q"):format(name, type.name) or "local " .. name }
  for _, leaf in ipairs(type.leaves or { { type = type } }) do
    local place = leaf.path and name .. "." .. leaf.path or name
    local in_c, in_lua = types.value(leaf.type)
    in_lua = (leaf.type.is_pointer and "ffi.cast('void *', %q)" or "%q"):format(in_lua)
    value.c_making = ("%s %s = %s;"):format(value.c_making, place, in_c)
    value.lua_making = ("%s; %s = %s"):format(value.lua_making, place, in_lua)
    value.c_test = ("%s && %s == %s"):format(value.c_test, place, in_c)
    value.lua_test = ("%s and %s == %s"):format(value.lua_test, place, in_lua)
  end
  return value
end

local function join(list, separator, describe)
  local texts = {}
  for i, item in ipairs(list) do texts[i] = describe(item, i) end
  return table.concat(texts, separator)
end

local function new_arguments(length, choose_type, prefix)
  local list = {}
  for i = 1, length do
    local type = choose_type()
    list[i] = new_value(type, prefix .. i)
    list[i].type, list[i].name = type, prefix .. i
  end
  return list
end

local function field(key) return function(value) return value[key] end end

-- `wrong` gains a bit for each argument that differs. Where libffi is missing, that must be the error.
local function check_in_lua(subject, source)
  check(subject, function(C)
    local is_done, message = pcall(assert(load("local ffi, C = ... " .. source)), ffi, C)
    assert(is_done or not expect.has_libffi and message:find "libffi.so.8", message)
    assert_same("the set of wrong arguments", 0, C.wrong)
  end)
end

local function add_callback(name, arguments, result_type, result)
  local parameters = join(arguments, ", ", function(each) return each.type.name end)
  local names, callback = join(arguments, ", ", field "name"), ("%s (*f)(%s)"):format(result_type.name, parameters)
  declare("void %s_back(%s);\n", name, callback)
  define("void %s_back(%s) { %s %s r = f(%s); wrong |= !(%s); }\n", name, callback,
    join(arguments, " ", field "c_making"), result_type.name, names, result.c_test)
  check_in_lua(callback, ("local calls = 0; C.%s_back(function(%s) calls = calls + 1; %s %s; return r end); %s")
    :format(name, names, join(arguments, " ", function(each) return ("assert(%s);"):format(each.lua_test) end),
      result.lua_making, "assert(calls == 1)"))
end

for number = 1, 2 * count do
  local name, has_records = "call" .. number, number % 2 == 0
  local function choose_type()
    return has_records and math.random(2) == 1 and types.choose(passable) or types.scalar()
  end
  local arguments = new_arguments(math.random(number % 4 < 2 and 18 or 6), choose_type, "a")
  local extras = new_arguments(number % 5 == 0 and math.random(12) or 0,
    function() return types.choose(types.variable_arguments) end, "v")
  local result_type = choose_type()
  local result = new_value(result_type, "r")
  local prototype = ("%s %s(%s%s)"):format(result_type.name, name,
    join(arguments, ", ", function(each) return each.type.name .. " " .. each.name end), extras[1] and ", ..." or "")
  local taking = not extras[1] and "" or ("__builtin_va_list list; __builtin_va_start(list, a%d); %s"):format(
    #arguments, join(extras, " ", function(each)
      return ("%s %s = __builtin_va_arg(list, %s);"):format(each.type.name, each.name, each.type.name)
    end))
  if not has_records then add_callback(name, arguments, result_type, result) end
  table.move(extras, 1, #extras, #arguments + 1, arguments)
  declare("%s;\n", prototype)
  define("%s { %s %s %s return r; }\n", prototype, taking,
    join(arguments, " ", function(each, i) return ("wrong |= !(%s) << %d;"):format(each.c_test, i) end),
    result.c_making)
  -- The loop is there to be compiled.
  check_in_lua(prototype, ("%s; for _ = 1, 20 do local r = C.%s(%s); assert(%s, 'wrong result') end"):format(
    join(arguments, "; ", field "lua_making"), name, join(arguments, ", ", field "name"), result.lua_test))
end

-- ---- Running ----

if action == "write" then
  io.write(table.concat(declarations), table.concat(definitions))
  return
end

ffi.cdef(table.concat(declarations))
local C = ffi.load "./subjects.so"
local libffi_calls = expect.counted("ffi.libffi_calls", function()
  for _, each in ipairs(checks) do
    local is_right, message = pcall(each.run, C)
    if not is_right then error(("seed %s: %s\n%s"):format(arg[2], message, each.subject), 0) end
  end
end)
assert(libffi_calls < 20 * 2 * count and (libffi_calls > 0) == expect.has_libffi, "both ways of calling must be used")
