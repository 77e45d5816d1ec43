#!/bin/bash
# An archived heap keeps declarations and plain C data, and refuses pointers.
source ./common.sh

cat >second/geometry.lua <<'LUA'
local ffi = require "apolune.ffi"
ffi.cdef "struct point { double x, y; void *unused; }; enum { SIDES = 4 }; int abs(int);"
local Point = ffi.metatype("struct point", { __len = function(p) return p.x + p.y end })
assert(ffi.C.abs)
return { Point = Point, origin = Point(1, 2), wide = ffi.new("struct __attribute__((aligned(64))) { int n; }", 7) }
LUA
create --init geometry
prints $'3.0\t7.0\t96\t7\t0ULL\ttrue' run -e '
  local ffi, geometry = require "apolune.ffi", require "geometry"
  collectgarbage()
  print(#geometry.origin, #ffi.new("struct point", 3, 4), ffi.sizeof "struct point[SIDES]", geometry.wide.n,
        ffi.cast("uintptr_t", geometry.wide) % 64, ffi.istype(geometry.Point, geometry.origin) and ffi.C.abs ~= nil)'
counted archive.heaps 1

# A library is loaded again when it is first used.
cat >second/binding.lua <<LUA
local ffi = require "apolune.ffi"
ffi.cdef "int callees_count(void); extern int callees_counter;"
local library = ffi.load "$APOLUNE_BUILD_DIR/tests$APOLUNE_SUFFIX/modules/callees.so"
assert(library.callees_count() == library.callees_counter)
return library
LUA
create --init binding
prints $'6\t6' run -e 'local library = require "binding" print(library.callees_count(), library.callees_counter)'
counted archive.heaps 1

cat >second/unfit.lua <<'LUA'
local ffi = require "apolune.ffi"
ffi.cdef "int abs(int);"
return { ffi.new("const char *[2]", nil, "text"), ffi.C.abs }
LUA
create --init unfit 2>errors && fail "archived an address"
prints 'apolune-archive: cannot archive C data that holds a pointer at package.loaded.unfit[1]
apolune-archive: cannot archive C data that holds a pointer at package.loaded.unfit[2]' cat errors
