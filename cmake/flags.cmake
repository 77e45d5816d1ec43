# How everything in this project is compiled. None of it reaches a project that includes this one.

set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The debug package is made of what -g adds.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g -DNDEBUG -ffile-prefix-map=\"${PROJECT_SOURCE_DIR}\"=.")
set(CMAKE_C_FLAGS_DEBUG "-O1 -g -foptimize-sibling-calls")
set(CMAKE_CXX_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")
set(CMAKE_CXX_FLAGS_DEBUG "${CMAKE_C_FLAGS_DEBUG}")
if(NOT CMAKE_BUILD_TYPE)
  # A host that chose no build type still wants a fast VM.
  string(APPEND CMAKE_C_FLAGS " ${CMAKE_C_FLAGS_RELEASE}")
  string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_C_FLAGS_RELEASE}")
endif()

# Debian 12's Valgrind gives up on a library that has clang's DWARF 5.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang>:-fdebug-default-version=4>
                    $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fdebug-default-version=4>)

# Only src/platform and the tests add _GNU_SOURCE, so elsewhere the C library declares no more than
# POSIX, and a call of one of its extensions does not compile.
add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror=implicit-function-declaration>)
add_compile_definitions(_XOPEN_SOURCE=700 APOLUNE_HAS_JIT=${APOLUNE_HAS_JIT})
add_compile_options(
  -Wall -Wextra
  -Wno-missing-field-initializers  # fields that are left out are meant to be zero
  -fno-semantic-interposition  # the standard library may inline the API
  -fno-plt
  -fno-tree-slp-vectorize  # pairing stores such as `top` and `base` delays the loads that follow
  -ftrapping-math  # a host may unmask floating-point exceptions, so no conversion is speculated
  -ffp-contract=off  # a multiplication and an addition round twice, on every processor
  -fno-strict-aliasing  # objects are reached through their common header
  -fasynchronous-unwind-tables)  # a host's C++ exceptions pass through the VM
add_link_options(LINKER:-z,noexecstack LINKER:--as-needed)

# What Debian 12's dpkg-buildflags gives with hardening=+all; position independence is set above.
# Debug builds have it too, so that its warnings and checks are met early. Sanitizers do not see
# into fortified calls.
add_compile_options(-fstack-protector-strong -Wformat -Werror=format-security -Wdate-time)
add_link_options(LINKER:-z,relro LINKER:-z,now)
if(NOT APOLUNE_SANITIZE AND NOT CMAKE_C_FLAGS MATCHES _FORTIFY_SOURCE)
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()

if(APOLUNE_WERROR)
  add_compile_options(-Werror)
endif()

if(APOLUNE_SANITIZE)
  add_compile_options(-fsanitize=${APOLUNE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${APOLUNE_SANITIZE})
  if(APOLUNE_SANITIZE MATCHES address)
    add_compile_definitions(APOLUNE_HAS_ASAN)
  endif()
  if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
    # Linked statically, its malloc() would be hidden from the C library by our export lists.
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-resource-dir OUTPUT_VARIABLE resources
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    add_link_options(-shared-libsan LINKER:-rpath,${resources}/lib/linux)
  endif()
endif()
