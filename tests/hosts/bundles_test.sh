#!/bin/bash
# Luacheck and Busted, as bundles, in a root folder that has only them, their input, a shell and the
# C library. It has no /proc either. Where the system refuses us a root of our own, the files that
# they open are watched instead.
source ../support/shell.sh
unset LUA_CPATH
export LUA_PATH='/usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua'

mkdir -p root/work
"$APOLUNE_ARCHIVE" bundle -o root/luacheck --no-sources /usr/bin/luacheck >report 2>notes || fail "$(cat notes)"
"$APOLUNE_ARCHIVE" bundle -o root/busted /usr/bin/busted >>report 2>notes || fail "$(cat notes)"
ldd root/luacheck >libraries
cp --parents --dereference "$(grep -oE '/[^ ]*/ld-[^ ]*' libraries)" root
# Those that only a module needs are left out, since both tools can do without such modules.
awk '$2 == "needs" && NF == 3 { print $3 }' report | sort -u | while read -r name; do
  cp --parents --dereference "$(awk -v name="$name" '$1 == name { print $3 }' libraries)" root
done
# Luacheck asks the shell for the system's name.
cp --parents --dereference /bin/sh "$(command -v uname)" root
prints "" find root -ipath 'root/*/*lua*'

echo 'local unused = undefined' >root/work/sloppy.lua
cat >root/work/sum_spec.lua <<'LUA'
describe("a sum", function()
  it("is right", function() assert.are.same({ 4 }, { 2 + 2 }) end)
  it("is watched", function()
    local watcher = spy.new(math.max)
    watcher(1, 2)
    assert.spy(watcher).was.called_with(1, 2)
  end)
  it("is wrong", function() assert.are.equal(5, 2 + 2) end)
end)
LUA

# confined COMMAND ARGUMENT...: both tools report faults, and so end with 1.
confined() {
  local status=0
  unset LUA_PATH
  if unshare --map-root-user --root=/ true 2>/dev/null; then
    APOLUNE_OPTIONS+=" --stats" unshare --map-root-user --root=root --wd=/work "/$1" "${@:2}" 2>stats || status=$?
  else
    APOLUNE_OPTIONS+=" --stats" env -C root/work strace -f -o ../../opened -e trace=openat --successful-only \
      "../$1" "${@:2}" 2>stats || status=$?
    prints "" awk '/"\/[^"]*(\.lua"|\/lua\/|liblua)/' opened
  fi
  ((status == 1)) || fail "the status is $status: $(cat stats)"
  ran_on_apolune stats
}

# Luacheck walks a folder with LuaFileSystem, which is in C.
confined luacheck --no-color . >report
mentions "sloppy.lua:1:7: unused variable 'unused'" cat report
mentions "0 errors in 2 files" cat report
confined busted sum_spec.lua >report
mentions "2 successes / 1 failure / 0 errors" cat report
mentions "sum_spec.lua:8:" cat report
confined busted --output=TAP sum_spec.lua >report
mentions "not ok 3 - a sum is wrong" cat report
prints "" find root -name 'apolune-module*'
