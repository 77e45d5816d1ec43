#!/bin/bash
# The examples in C build against the shared library, which is too far from the host's functions for
# a 32-bit call.
source ../support/shell.sh

for name in typed_calls tenants slices; do
  cc -O2 -Wall -Wextra -Werror -I"$APOLUNE_SOURCE_DIR/include" "$APOLUNE_SOURCE_DIR/examples/$name.c" \
    -L"$APOLUNE_BUILD_DIR" -Wl,-rpath,"$APOLUNE_BUILD_DIR" -lapolune -pthread -o $name
done
for mode in off on eager; do
  APOLUNE_OPTIONS=--jit=$mode prints "316228
value out of range
bad argument #1 to 'record' (Histogram expected, got table)
1000000 recorded" ./typed_calls
done
mentions "with 4 scripts among them
29991 served, 3 out of time, 3 out of memory, 3 failed" ./tenants
./slices >scheduled
for line in "short: 42" "polite: yields" "polite: thank you" "endless: CPU limit exceeded"; do
  mentions "$line" cat scheduled
done
