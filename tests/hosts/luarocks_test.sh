#!/bin/bash
# LuaRocks, running on Apolune, compiles a local rock against our headers. No server is configured.
source ../support/shell.sh

cp "$here"/rock/* .
cat >configuration.lua <<TEXT
rocks_servers = {}
lua_interpreter = "apolune"
variables = {
  LUA_DIR = "$APOLUNE_BUILD_DIR", LUA_BINDIR = "$APOLUNE_BUILD_DIR",
  LUA_LIBDIR = "$APOLUNE_BUILD_DIR/compat", LUA_INCDIR = "$APOLUNE_SOURCE_DIR/include",
}
TEXT
HOME=$work LUAROCKS_CONFIG=configuration.lua \
  "$APOLUNE" --stats /usr/bin/luarocks --tree tree make >log 2>&1 || fail "$(cat log)"
ran_on_apolune log
mentions "-I$APOLUNE_SOURCE_DIR/include" cat log

LUA_CPATH='tree/lib/lua/5.4/?.so' prints $'enulopa\t5000' \
  "$APOLUNE" -l mirror -e 'print(mirror.text "apolune", #mirror.text(("x"):rep(5000)))'
