# What is built once, whatever the version of Lua.

# The libraries that a host can link, as Apolune::KIND.
set(apolune_library_kinds shared static)
if(APOLUNE_CXX_LIBRARY)
  list(APPEND apolune_library_kinds shared_cxx)
endif()

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(apolune_basics INTERFACE)
target_include_directories(apolune_basics INTERFACE src)
target_include_directories(apolune_basics SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_link_libraries(apolune_basics INTERFACE ${apolune_system_libraries})

apolune_glob(platform_sources src/platform/*.c)
set_source_files_properties(${platform_sources} PROPERTIES COMPILE_DEFINITIONS _GNU_SOURCE)
set_source_files_properties(src/lib/ffi/ffi_library.c PROPERTIES
  COMPILE_DEFINITIONS APOLUNE_PROCESSOR="${APOLUNE_PROCESSOR}")
# The compiler adds calls of these functions after link-time optimisation. See the file for the rest.
set_source_files_properties(src/platform/musl/byte_functions.c PROPERTIES
  COMPILE_OPTIONS "-fno-lto;-ffreestanding;-fno-stack-protector")

# What only the commands need of the system stays out of the libraries.
apolune_glob(platform_command_sources src/platform/commands/*.c)
add_library(platform_commands STATIC ${platform_command_sources})
target_link_libraries(platform_commands PUBLIC apolune_basics rt)
# musl takes this for the default stack of the program's threads, which is otherwise 128 kB. So the
# workers of the archiver and the server, and the threads of C modules, get what they do on glibc.
target_link_options(platform_commands INTERFACE LINKER:-z,stack-size=8388608)
