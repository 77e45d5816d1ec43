#!/bin/bash
# The example of typed calls builds against the shared library, which is too far from the host's
# functions for a 32-bit call.
source ../support/shell.sh

cc -O2 -Wall -Wextra -Werror -I"$APOLUNE_SOURCE_DIR/include" "$APOLUNE_SOURCE_DIR/examples/typed_calls.c" \
  -L"$APOLUNE_BUILD_DIR" -Wl,-rpath,"$APOLUNE_BUILD_DIR" -lapolune -o example
for mode in off on eager; do
  APOLUNE_OPTIONS=--jit=$mode prints "316228
value out of range
bad argument #1 to 'record' (Histogram expected, got table)
1000000 recorded" ./example
done
