#!/bin/bash
# A thread with musl's default stack runs whatever PUC Lua runs in as much, even if it must compile.
source ../support/shell.sh
((APOLUNE_HAS_JIT)) || exit 0
stack_bytes=$((128 << 10))

# Debian's lua5.4 is for glibc, but its frames are the same on either C library.
cc -O2 -shared -fPIC "-I$APOLUNE_SOURCE_DIR/include" "$here/../drop_in/c_stack_module.c" -o c_stack.so
LUA_CPATH='./?.so' lua5.4 "$here/deepest_levels.lua" $stack_bytes >levels

for option in --jit=eager --no-threads; do
  "$APOLUNE" $option "$here/small_stack.lua" $stack_bytes <levels
done
