-- Random C types and constant expressions, for agreement.lua. They come from `math.random`.
--
-- A type is a table. Its `name` can come before a declarator. A scalar has `bits`, unless it is a
-- float or a pointer. A record has `fields`, each with a `path` from the record and a `type`, and
-- `leaves`: the scalars of which one value can have all at once.
local random = math.random
local types = {}

local function choose(list) return list[random(#list)] end
local function one_in(count) return random(count) == 1 end
types.choose = choose

local integers = {
  { name = "signed char", bits = 8, is_signed = true }, { name = "unsigned char", bits = 8 },
  { name = "short", bits = 16, is_signed = true }, { name = "unsigned short int", bits = 16 },
  { name = "int", bits = 32, is_signed = true }, { name = "unsigned", bits = 32 },
  { name = "long", bits = 64, is_signed = true }, { name = "long long unsigned", bits = 64 },
  { name = "_Bool", bits = 1, is_bool = true },
  { name = "enum small", bits = 8 }, { name = "enum negative", bits = 32, is_signed = true },
}
local floats = { { name = "float", is_float = true }, { name = "double", is_float = true } }
local pointer = { name = "void *", is_pointer = true }
local layout_only = {}
for name in ([[char, long double, __int128, _Complex float, _Complex double, enum wide, vector8,
  vector16, vector32, loose_int, strict_short, handler]]):gmatch "%s*([^,]+)" do
  table.insert(layout_only, { name = name })
end
types.variable_arguments = { integers[7], floats[2], pointer }

types.preamble = [[
enum __attribute__((packed)) small { SMALL = 200 };
enum negative { NEGATIVE = -5 };
enum wide { WIDE = 1ll << 40 };
typedef short vector8 __attribute__((vector_size(8)));
typedef float vector16 __attribute__((vector_size(4 * sizeof(float))));
typedef double vector32 __attribute__((vector_size(32)));
typedef int loose_int __attribute__((aligned(2)));
typedef short strict_short __attribute__((aligned(8)));
typedef void (*(*handler)[3])(int, ...);
]]

function types.scalar()
  local roll = random(10)
  return roll <= 5 and choose(integers) or roll <= 9 and choose(floats) or pointer
end

local function alignment(is_passable)
  return (" __attribute__((aligned(%d)))"):format(1 << random(0, is_passable and 3 or 6))
end

local add_body

-- Returns the text of one field. Its paths go into `fields` and `leaves`.
local function add_field(maker, fields, leaves, depth)
  maker.count = maker.count + 1
  local name, roll = "f" .. maker.count, random(12)
  local attributes = (one_in(12) and " __attribute__((packed))" or "")
    .. (one_in(12) and alignment(maker.is_passable) or "")
  if roll == 1 and depth < 2 then
    return ("%s { %s};"):format(add_body(maker, fields, leaves, depth + 1))
  elseif roll <= 4 and not maker.float then
    local base = choose(integers)
    if one_in(5) and #fields > 0 then
      return ("%s : %d;"):format(base.name, one_in(2) and 0 or random(base.bits))
    end
    local type = { bits = random(base.bits), is_signed = base.is_signed, is_bool = base.is_bool }
    table.insert(fields, { path = name, type = type, is_bit_field = true })
    table.insert(leaves, fields[#fields])
    return ("%s %s : %d%s;"):format(base.name, name, type.bits, attributes)
  end
  local type = maker.float or types.scalar()
  if roll == 5 and #maker.earlier > 0 then type = choose(maker.earlier) end
  if roll >= 10 and not maker.is_passable then type = choose(layout_only) end
  local length = one_in(5) and type.name ~= "strict_short" and random(maker.is_passable and 1 or 0, 3)
  table.insert(fields, { path = name, type = type })
  for index = 0, (length or 1) - 1 do
    local path = length and ("%s[%d]"):format(name, index) or name
    if not type.leaves then table.insert(leaves, { path = path, type = type }) end
    for _, leaf in ipairs(type.leaves or {}) do
      table.insert(leaves, { path = path .. "." .. leaf.path, type = leaf.type })
    end
  end
  return ("%s %s%s%s;"):format(type.name, name, length and "[" .. length .. "]" or "", attributes)
end

-- Returns a keyword and the text of the fields.
function add_body(maker, fields, leaves, depth)
  local keyword, text = one_in(4) and "union" or "struct", ""
  for position = 1, random(maker.is_passable and 3 or 7) do
    local is_alternative = keyword == "union" and position > 1
    text = text .. add_field(maker, fields, is_alternative and {} or leaves, depth) .. " "
  end
  return keyword, text
end

-- A record that may hold those in the list `earlier`. One that `is_passable` is small, and is often
-- all of one kind of float, since calling conventions single those out.
function types.record(tag, earlier, is_passable)
  local record = { fields = {}, leaves = {} }
  local maker = { count = 0, earlier = earlier, is_passable = is_passable,
    float = is_passable and one_in(4) and choose(floats) }
  local keyword, body = add_body(maker, record.fields, record.leaves, 0)
  local attributes = (one_in(6) and " __attribute__((packed))" or "")
    .. (one_in(8) and alignment(is_passable) or "")
  record.name = keyword .. " " .. tag
  record.text = one_in(2) and ("%s%s %s { %s};\n"):format(keyword, attributes, tag, body)
    or ("%s { %s}%s;\n"):format(record.name, body, attributes)
  if one_in(6) then
    record.text = ("#pragma pack(push, %d)\n%s#pragma pack(pop)\n"):format(1 << random(0, 4), record.text)
  end
  return record
end

-- A value of a scalar type: its text in C, and the Lua value. A pointer's is an integer.
function types.value(type)
  if type.is_bool then
    local bit = random(0, 1)
    return tostring(bit), bit == 1
  elseif type.is_float then
    local number = random(-1 << 20, 1 << 20) / 16
    return ("%.4f"):format(number), number
  end
  local spare_bits = 64 - (type.bits or 47)
  local number = random(0) >> spare_bits
  if type.is_signed and spare_bits > 0 then number = number - (1 << type.bits - 1) end
  return ("%s%dll"):format(type.is_pointer and "(void *)" or "", number), number
end

local binary_operators = { "+", "-", "*", "&", "|", "^", "<", ">", "<=", ">=", "==", "!=", "&&", "||" }

function types.expression(depth)
  local function operand() return types.expression(depth - 1) end
  local roll = depth == 0 and random(2) or random(10)
  if roll == 1 then
    return (choose { "%d", "0x%x", "0%o" }):format(random(0) >> choose { 1, 31, 32, 33, 56, 62 })
      .. choose { "", "", "", "u", "L", "ull" }
  elseif roll == 2 then
    return choose { "'a'", "'\\377'", "'\\n'", "SMALL", "NEGATIVE", "sizeof(long double)", "sizeof \"ab\"",
      "__alignof__(loose_int)", "0", "1" }
  elseif roll == 3 then
    return choose { "- ", "+ ", "~", "!" } .. operand()
  elseif roll == 4 then
    return ("(%s)%s"):format(choose(integers).name, operand())
  elseif roll == 5 then
    return ("(%s ? %s : %s)"):format(operand(), operand(), operand())
  elseif roll == 6 then
    return ("((%s) %s %d)"):format(operand(), choose { "<<", ">>" }, random(0, 31))
  elseif roll == 7 then
    return ("%s %s ((%s) | 1)"):format(operand(), choose { "/", "%" }, operand())
  end
  return ("%s %s %s"):format(operand(), choose(binary_operators), operand())
end

return types
