#!/bin/bash
# C modules in a bundle, and the shared libraries that they need.
source common.sh

# Both openers count the calls of either, which shows how often the file was loaded.
compile tally.so '
  static int count;
  static int add(lua_State *L) { lua_pushinteger(L, __sync_add_and_fetch(&count, 1)); return 1; }
  int luaopen_tally(lua_State *L) { lua_pushcfunction(L, add); return 1; }
  int luaopen_tally_again(lua_State *L) { return luaopen_tally(L); }
  int luaopen_tally_unnamed(lua_State *L) { return luaopen_tally(L); }
  int tally_secret(void) { return 42; }' -Wl,-soname,libtally.so.1
write main.lua 'print(require "tally"(), require "tally.again"(), require(arg[1])())'
bundle source/main.lua
prints $'1\t2\t3' alone ./app tally.unnamed
refuses "no module 'tally.none' in file 'source/tally.so'" alone ./app tally.none
# A Lua file of the same name does not take its place.
write tally.lua 'error "shadowed"'
prints $'1\t2\t3' ./app tally
rm source/tally.lua
write main.lua 'require "tally.none"'
refuses "module 'tally.none' not found" bundle source/main.lua

# Workers find both kinds of module, and all share one copy of the library.
write job.lua 'return function() return require(("tally"):lower())() end'
write main.lua 'local apolune, workers = require "apolune", {}' \
  'for i = 1, 4 do workers[i] = apolune.spawn("job") end' \
  'for i = 1, 4 do assert(workers[i]:join()) end' \
  'print(require "tally"())'
bundle source/main.lua job
prints 5 alone ./app

# Each way of naming modules takes those in C.
write main.lua 'print(require(("tally"):lower())())'
printf 'tally\tsource/tally.so\n' >list
for way in tally "--list list" "--folder source" "--init tally" "--train $APOLUNE source/main.lua"; do
  # shellcheck disable=SC2086
  bundle source/main.lua $way >/dev/null
  prints 1 alone ./app
done

# A module may be linked with another of the bundle's. Any other library is named, then and later.
compile outside/libhelp.so.3 'int help(void) { return 1; }' -Wl,-soname,libhelp.so.3
compile deep/user.so '
  int tally_secret(void), help(void);
  int luaopen_deep_user(lua_State *L) { lua_pushinteger(L, tally_secret() + help()); return 1; }' \
  source/outside/libhelp.so.3 source/tally.so
write main.lua 'print((require "deep.user"))'
mentions "app needs libtally.so.1, for the module deep.user" bundle source/main.lua
mentions "app needs libc.so" "$APOLUNE_ARCHIVE" bundle -o app source/main.lua tally
mentions "needs libhelp.so.3" "$APOLUNE_ARCHIVE" inspect app
refuses "error loading module 'deep.user' from file 'source/deep/user.so'" alone ./app
refuses libhelp.so.3 alone ./app
if [[ $APOLUNE_C_LIBRARY == glibc ]]; then
  prints "app needs libhelp.so.3, for the module deep.user" bundle source/main.lua tally
  prints 43 alone env LD_LIBRARY_PATH=hidden/outside ./app
else
  mentions "app needs libtally.so.1" bundle source/main.lua tally
fi

# More modules than a descriptor's name has spellings, each with its own code.
compile many/template.so 'int luaopen_many(lua_State *L) { lua_pushstring(L, "number 00"); return 1; }'
for number in $(seq 10 50); do
  sed "s/number 00/number $number/" source/many/template.so >"source/many-$number.so"
done
write main.lua 'for i = 10, 50 do assert(require("many-" .. i) == "number " .. i) end'
bundle source/main.lua $(seq -f 'many-%g' 10 50)
alone ./app

write main.lua 'require "broken"'
head -c 2000 source/tally.so >source/broken.so
refuses "source/broken.so: truncated or damaged" bundle source/main.lua
{ head -c 18 source/tally.so && printf '\x28\0' && tail -c +21 source/tally.so; } >source/broken.so
refuses "source/broken.so: built for another processor" bundle source/main.lua
refuses "the main script must be written in Lua" bundle source/tally.so

# Whatever a library's headers say, the build ends with a bundle or a message.
for seed in $(seq 25); do
  "$APOLUNE" - "$seed" <<'LUA'
    math.randomseed(math.tointeger(arg[1]))
    local file = io.open("source/broken.so", "wb")
    assert(file:write(io.open("source/tally.so", "rb"):read "a"))
    for _ = 1, 12 do
      file:seek("set", math.random(20, 500))
      file:write(string.char(math.random(0, 255)))
    end
    file:close()
LUA
  bundle source/main.lua >/dev/null 2>errors || mentions "apolune-archive: source/broken.so: " cat errors
done
