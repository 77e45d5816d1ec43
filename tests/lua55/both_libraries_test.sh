#!/bin/bash
# The libraries for 5.4 and 5.5 work side by side in one process, each with its own runtime,
# whichever the loader finds first.
source ../support/shell.sh

for suffix in "" 5.5; do
  cc -shared -fPIC "-I$APOLUNE_SOURCE_DIR/include/$suffix" "-DHALF=half${suffix/./}" "$here/half.c" \
    "-L$APOLUNE_BUILD_DIR" "-lapolune$suffix" "-Wl,-rpath,$APOLUNE_BUILD_DIR" -o "libhalf$suffix.so"
done
cat >host.c <<'END'
void *half(void), *half55(void);
int main(void) { return !half() || !half55(); }
END
for order in "-lhalf -lhalf5.5" "-lhalf5.5 -lhalf"; do
  # shellcheck disable=SC2086
  cc host.c -L. $order "-Wl,-rpath,$work" -o host
  APOLUNE_OPTIONS=--jit=eager prints $'Lua 5.4\t5050\nLua 5.5\t5050' ./host
done
