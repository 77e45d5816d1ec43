-- C data becomes plain loads, stores and calls. ../foreign_test.lua checks the results.
local ir = require "support.ir"
local ffi = require "apolune.ffi"

ffi.cdef [[
typedef struct { uint8_t r; int16_t g; float b; int low : 3, high : 9; volatile int busy; } Pixel;
typedef struct Link { struct Link *next; int value; } Link;
int abs(int); double fdim(double, double); size_t strlen(const char *); char *strchr(const char *, int);
]]
local C, pixel, pixels, ints = ffi.C, ffi.new "Pixel", ffi.new "Pixel[8]", ffi.new "int[8]"

local function plain(...) return ir.of(...):calls_nothing():lacks "ALLOCATE" end

-- ---- Loads and stores ----

plain(function(p) return p.r + p.g + p.b end, pixel):has("LOAD_SIGNED", "FROM_SINGLE"):count("ForeignType.key", 1)
plain(function(p, x) p.b, p.high = x, 5 end, pixel, 1.5):has "TO_SINGLE"

plain(function() pixel.r = pixel.g end)

-- A store spares the other fields and answers the next load, but another pointer may reach anything.
plain(function(p) local g = p.g p.r = g return p.g + p.r end, pixel):count("LOAD* C]", 1)
plain(function(p, q) local g = p.g q[0] = 1 return p.g + g end, pixel, ints):count("LOAD_SIGNED", 2)
plain(function(p) return p.busy + p.busy end, pixel):count("LOAD_SIGNED", 2)

-- A loop checks its types once, and makes no reference to an element.
plain(function(all) for i = 0, 7 do all[i].r = all[i].g + i end end, pixels)
  .loop:lacks("GUARD", "CHARGE"):count("STORE", 1)

-- ---- Pointers ----

plain(function(p) local q = p + 2 return q - p, q > p, q == nil, (q - 1)[0] end, ints)

-- One that walks an array or a list is only an address.
plain(function(first, last)
  local p, sum = first + 0, 0
  while p < last do sum, p = sum + p[0], p + 1 end
  return sum
end, ints, ints + 8).loop:lacks "GUARD"

local links = ffi.new "Link[8]"
for i = 0, 6 do links[i].next = links[i + 1] end
plain(function(all)
  local link, sum = all[0].next, 0
  while link ~= nil do sum, link = sum + link.value, link.next end
  return sum
end, links).loop:lacks "GUARD":count("LOAD*", 2)

plain(function(n)
  local hash = ffi.new("uint64_t", 5)
  for i = 1, n do hash = (hash ~ i) * 1099511628211 end
  return hash == 0
end, 8)

-- ---- The library ----

plain(function(p) return ffi.cast("uint8_t *", p)[1] + ffi.sizeof "Pixel" end, ints)
plain(function(x) return ffi.new("Pixel", x, 2).r + ffi.new "int[2]"[1] end, 1):lacks " C]"
plain(function(p) return (ffi.istype("Pixel", p)) end, pixel)
plain(function(p) ffi.fill(p, 8) ffi.copy(p + 2, "text") return (ffi.string(p + 2, 4)) end, ints)
  :has("FILL_BYTES", "COPY_BYTES", "STRING_NEW")
ir.of(function(x) return (ffi.new("Pixel", x)) end, 1):calls_nothing():has "ALLOCATE USERDATA"

-- ---- Metatypes ----

local Vector
local function add(a, b) return Vector(a.x + b.x, a.y + b.y) end
local function dot(a, b) return a.x * b.x + a.y * b.y end
Vector = ffi.metatype("struct { double x, y; }", {__add = add, __index = {dot = dot}})

local walk = ir.of(function(place, step, n)
  local sum = 0.0
  for _ = 1, n do
    place = place + step
    sum = sum + place:dot(step)
  end
  return place, sum
end, Vector(), Vector(1, 2), 8)
walk:calls_nothing().loop:lacks("ALLOCATE", "GUARD", "LOAD")
walk.outside:has "ALLOCATE USERDATA"

plain(function(all, step) all[1] = all[0] + step end, ffi.new(ffi.typeof("$[2]", Vector)), Vector(1, 2))

local function new_doubled(Type, n) return ffi.new(Type, 2 * n) end
local Doubled = ffi.metatype("struct { int n; }", {__new = new_doubled})
plain(function(n) return Doubled(n).n end, 1)

-- ---- Calls ----

plain(function(n)
  local sum = 0.0
  for i = 1, n do sum = sum + C.abs(i) + C.fdim(i, 2) + tonumber(C.strlen "text") end
  return sum
end, 8).loop:count("CALL_FOREIGN", 3):lacks("GUARD", "HELPER")

plain(function(text) return C.strchr(text, 101)[1] end, "text"):has "CALL_FOREIGN"

-- A call cannot change a temporary that it has not been given.
plain(function(x) local v = Vector(x, 1) return C.abs(x) + v.x end, 1)
