#!/bin/bash
# The build's identity changes with whatever changes its code, and with nothing else.
source ../support/shell.sh

mkdir first
cp -r "$APOLUNE_SOURCE_DIR"/{CMakeLists.txt,bench,cmake,include,src} first

# identity FOLDER [CMAKE ARGUMENT]...: each setting holds for this call only.
identity() {
  quietly cmake -S "$1" -B "$1/build" -G Ninja -DAPOLUNE_TESTS=OFF -DAPOLUNE_INSTALL=OFF \
    -DAPOLUNE_LUA_5_5=OFF \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS= -DAPOLUNE_SANITIZE= -DAPOLUNE_WERROR=OFF "${@:2}"
  quietly ninja -C "$1/build" build_identity.c
  grep -o '0x[0-9a-f]*' "$1/build/build_identity.c"
}

seen=$(identity first)
usual=$seen

# is_new FOLDER [CMAKE ARGUMENT]...: no build so far has had this one's identity.
is_new() {
  local found
  found=$(identity "$@")
  [[ $found && $seen != *"$found"* ]] || fail "an identity came again, with: $*"
  seen+=" $found"
}

is_new first -DCMAKE_BUILD_TYPE=Debug
is_new first -DCMAKE_C_FLAGS=-DLUA_USE_APICHECK
is_new first -DCMAKE_C_FLAGS=-fshort-enums
is_new first -DAPOLUNE_SANITIZE=address

# A packager's flags name the folder.
mv first "second folder"
rm -r "second folder/build"
prints "$usual" identity "second folder" -DAPOLUNE_WERROR=ON \
  -DCMAKE_C_FLAGS="-g3 -Wshadow -I$work -fdebug-prefix-map=$work=."

mv "second folder" third
rm -r third/build
prints "$usual" identity third
echo >>third/include/luaconf.h
is_new third
echo >>third/src/server/server.h
is_new third

# Neither of these has a JIT, so they differ in nothing but the processor.
for processor in riscv64 ppc64le; do
  rm -r third/build
  is_new third -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=$processor
done
