#!/bin/bash
# LuaRocks and Busted use Apolune once Lua's prefix is named. No server is configured.
source ../support/shell.sh
unset LUA_PATH LUA_CPATH

quietly cmake --install "$APOLUNE_BUILD_DIR" --prefix installed
prefix=$(echo "$work"/installed/lib*/apolune/lua5.4)
cp "$here"/rock/* .
echo 'rocks_servers = {}' >configuration.lua
export HOME=$work LUAROCKS_CONFIG=$work/configuration.lua

# installs TREE COMMAND...: the rock's module is compiled with our headers, and its command runs on
# Apolune with nothing in its environment.
installs() {
  mentions "-I$prefix/include" "${@:2}" --tree "$1" make
  prints enulopa env -i "$1/bin/reflect" apolune
}
installs by_option luarocks --lua-dir "$prefix" --lua-version 5.4
installs by_path env "PATH=$prefix/bin:$PATH" luarocks --lua-version 5.4
installs on_apolune "$prefix/bin/lua" /usr/bin/luarocks

echo 'it("runs on Apolune", function() assert.is_table(require "apolune") end)' >own_spec.lua
mentions "1 success / 0 failures" env "PATH=$prefix/bin:$PATH" busted own_spec.lua
mentions "1 success / 0 failures" busted "--lua=$prefix/bin/lua" own_spec.lua
