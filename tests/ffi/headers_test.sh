#!/bin/bash
# Real headers parse as the preprocessor leaves them, and give the sizes that the compiler does.
source ../support/shell.sh

# A compiler for another target finds the headers of zlib and SQLite only here, after its own.
mkdir include
ln -s /usr/include/{zlib,zconf,sqlite3}.h include
printf '#include <%s.h>\n' stdio stdlib string math signal pthread netinet/in sys/stat zlib sqlite3 >all.c
types=('fpos_t' 'struct sigaction' 'pthread_mutex_t' 'struct sockaddr_in6' 'struct stat' 'z_stream'
  'sqlite3_vfs' 'sqlite3_index_info')
for index in "${!types[@]}"; do
  echo "const int size${index} = sizeof(${types[index]});" >>all.c
done
"$APOLUNE_CC" -O2 -idirafter include -E -o all.i all.c
"$APOLUNE_CC" -w -shared -fPIC -o sizes.so all.i
sed -i 's/^const int \(size[0-9]*\) =/extern const int \1 asm("\1"); static const int our_\1 =/' all.i

prints "${#types[@]} 42 1.5" "$APOLUNE" -e '
  local ffi = require "apolune.ffi"
  ffi.cdef(io.open "all.i":read "a")
  local sizes, count = ffi.load "./sizes.so", 0
  while pcall(function() return sizes["size" .. count] end) do
    assert(sizes["our_size" .. count] == sizes["size" .. count], count)
    count = count + 1
  end
  local text = ffi.new "char[16]"
  ffi.C.snprintf(text, 16, "%d %g", 42, 1.5)
  io.write(count, " ", ffi.string(text))'
