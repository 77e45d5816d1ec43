#!/bin/bash
# The modules of `bench/embed.c loaded` work from an archived heap as they do from source.
source ./common.sh

export LUA_PATH=";;"
mapfile -t modules < <(grep -oE '\bpl\.\w+' "$APOLUNE_SOURCE_DIR/bench/embed.c")
modules+=(dkjson)
((${#modules[@]} == 19)) || fail "${modules[*]}"
create "${modules[@]/#/--init=}"
"$APOLUNE" "$here/fixtures/use_penlight.lua"
run "$here/fixtures/use_penlight.lua"
counted archive.heaps 1 archive.stale_heaps 0
(($(counter archive.functions stats) > 50)) || fail "the functions were not taken from the archive"
