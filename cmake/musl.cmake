# Builds for musl on Debian, with its musl-gcc. A system whose own C library is musl needs none of
# this. CMAKE_FIND_ROOT_PATH is a folder that scripts/prepare_musl.sh has filled.
set(CMAKE_C_COMPILER musl-gcc)

# Debian's libraries and most of its headers are for glibc, and must not be found.
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${CMAKE_FIND_ROOT_PATH}/include)
set(APOLUNE_SERVER OFF CACHE BOOL "")
set(APOLUNE_ADAPTER OFF CACHE BOOL "")
set(APOLUNE_CAPSTONE_TESTS OFF CACHE BOOL "")
set(APOLUNE_CXX_LIBRARY OFF CACHE BOOL "")
set(APOLUNE_CXX_TESTS OFF CACHE BOOL "")

# musl-gcc drops this from gcc's usual options. Unwinders need it to find a binary's tables.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -Wl,--eh-frame-hdr)
endforeach()
