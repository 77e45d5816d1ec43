#!/bin/bash
# Our headers bake the same numbers into a caller as Debian's, and declare the same functions.
source ../support/shell.sh

ours=$APOLUNE_SOURCE_DIR/include
theirs=$(pkg-config --cflags-only-I lua5.4 | xargs)
cc "-I$ours" "$here/constants.c" -o our_constants
cc "$theirs" "$here/constants.c" -o their_constants
diff <(./their_constants) <(./our_constants)

# A second declaration with another type is an error.
printf '#include <%s.h>\n' lauxlib lualib >all.c
cc "$theirs" -E -P all.c | tr '\n' ' ' | grep -oP 'extern [^;{]*\(lua\w+\) *\([^;]*;' >declarations
(($(wc -l <declarations) > 140)) || fail "too few declarations were found"
cat all.c declarations | cc "-I$ours" -Werror -fsyntax-only -xc -

for header in "$ours"/*.h; do
  cc -std=c89 -pedantic -Wno-long-long -Wall -Wextra -Werror -DLUA_COMPAT_5_3 -fsyntax-only \
    -include "$header" -xc - <<<'int x;'
done
c++ -std=c++98 -Wall -Wextra -Werror -fsyntax-only -xc++ - <<<"#include \"$ours/lua.hpp\""
