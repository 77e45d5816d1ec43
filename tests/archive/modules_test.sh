#!/bin/bash
# `require` takes a module from the archive only while its file is the same.
source ./common.sh

echo 'return {value = 1, where = debug.getinfo(1).source, ...}' >second/one.lua
printf '\xEF\xBB\xBF#!/bin/lua\nreturn debug.getinfo(1).currentline' >second/marked.lua
"$APOLUNE" -e 'io.write("#\n", string.dump(load "return 7"))' >second/binary.lua
: >second/empty.lua
create one marked binary empty
show='local m, file = require "one" print(m.value, m.where, m[1], m[2] == file)'
rest='print((require "marked"), (require "binary"), (require "empty"))'

prints $'1\t@second/one.lua\tone\ttrue\n2\t7\ttrue' run -e "$show" -e "$rest"
counted archive.loaded 4 archive.stale 0 cache.data_read 3

# An archived script is in the compilation cache.
run -e 'local kept = loadfile "second/one.lua"' -e 'require "one"' -e 'loadfile "second/one.lua"'
counted archive.loaded 1
run -e 'local kept = package.searchers[2] "one" loadfile "second/one.lua"'
counted cache.data_read 1 cache.misses 2

# No function is parsed, also after a flush, and names are there for messages and `debug`.
echo 'local outer return {f = function(inner) return outer.x, inner end, g = function() end}' >second/lazy.lua
create one marked binary empty lazy
prints $'inner\touter\ttrue' run -e 'local f = require "lazy".f
  pcall(f) require "apolune".flush()
  local names = select(2, pcall(f)):find "upvalue .outer."
  print(debug.getlocal(f, 1), debug.getupvalue(load(string.dump(f)), 1), names ~= nil)'
(($(counter archive.functions stats) >= 3)) || fail "the flushed function was not taken again"

# A folder that was missing at one `require` is looked for again at the next.
LUA_PATH="late/?.lua;late/?/init.lua;$LUA_PATH" prints late run -e 'require "empty"
  os.execute "mkdir -p late/one && echo return [[late]] >late/one/init.lua" print((require "one"))'
counted archive.loaded 1 archive.stale 1

# A file that has only grown, by a byte at the end of a block of reading.
printf 'return 1%16376s' "" >second/block.lua
create one marked binary empty block
prints 1 run -e 'print((require "block"))'
counted archive.loaded 1
printf ';' >>second/block.lua
run -l block -e ''
counted archive.loaded 0 archive.stale 1

# The same content in another place will do.
cp second/one.lua first
prints $'1\t@first/one.lua\tone\ttrue' run -e "$show"
counted archive.loaded 1

# A file that shadows the module.
sed -i s/1,/2,/ first/one.lua
prints $'2\t@first/one.lua\tone\ttrue' run -e "$show"
counted archive.loaded 0 archive.stale 1

# An edit with the same size and time.
touch -r second/one.lua first/one.lua
mv first/one.lua second
prints $'2\t@second/one.lua\tone\ttrue' run -e "$show"
counted archive.loaded 0 archive.stale 1
mentions "stale one: second/one.lua has changed" "$APOLUNE_ARCHIVE" verify a.apa

# Sealed, the files do not matter, and what the archive lacks is still looked for.
prints $'1\t@second/one.lua\tone\ttrue' run --archive-sealed -e "$show"
rm second/*
refuses "module 'one' not found" "$APOLUNE" --archive=a.apa -e "$show"
echo 'print "extra"' >first/extra.lua
prints $'2\t7\ttrue\nextra' run --archive-sealed -e "$rest" -l extra
counted archive.loaded 3

# A process keeps the archive that it has mapped.
echo 'return "new"' >second/marked.lua
prints $'2\t7\ttrue' run --archive-sealed \
  -e "assert(os.execute[['$APOLUNE_ARCHIVE' create -q -o a.apa marked]])" -e "$rest"
APOLUNE_OPTIONS+=" --archive=a.apa --archive-sealed" prints new "$APOLUNE" -e 'print((require "marked"))'
