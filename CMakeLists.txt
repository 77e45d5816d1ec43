cmake_minimum_required(VERSION 3.22)

file(STRINGS include/apolune.h version_line REGEX "define APOLUNE_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(Apolune VERSION ${version} LANGUAGES C ASM
        DESCRIPTION "Lua 5.4 virtual machine with a JIT compiler")

option(APOLUNE_LTO "Optimise across files (gcc only)" OFF)
option(APOLUNE_WERROR "Make warnings errors" OFF)
option(APOLUNE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(APOLUNE_SERVER "Build the compile server, which needs libevent and OpenSSL" ON)
option(APOLUNE_CAPSTONE_TESTS "Build the tests that need Capstone" ON)
option(APOLUNE_CXX_TESTS "Build the tests that need C++" ON)
option(APOLUNE_MEMORY_MODELS "Add the models of tests/memory_order, which need Relacy" OFF)
option(APOLUNE_INSTALL "Add our files to what is installed" ${PROJECT_IS_TOP_LEVEL})
set(APOLUNE_NATIVE_BUILD "" CACHE PATH "In a cross build, a build for this machine for tests/cross")
set(APOLUNE_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Debug CACHE STRING "Release, or Debug for assertions" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/c_library.cmake)
include(cmake/processor.cmake)
include(cmake/flags.cmake)
include(cmake/libraries.cmake)

file(GLOB command_sources CONFIGURE_DEPENDS src/cmd/apolune/*.c)
add_executable(apolune ${command_sources})
add_executable(Apolune::apolune ALIAS apolune)
apolune_embed_code(apolune)
target_link_libraries(apolune PRIVATE platform_commands)
target_compile_definitions(apolune PRIVATE APOLUNE_PROCESSOR_NAME="${APOLUNE_PROCESSOR_NAME}")
# The command holds its own VM, and C modules import the API from the process.
target_link_options(apolune PRIVATE ${export_lua} ${export_apolune})
set_target_properties(apolune PROPERTIES ENABLE_EXPORTS ON LINK_DEPENDS "${export_maps}")

# glibc cannot be linked statically: even then, it loads libraries to look up names.
if(APOLUNE_C_LIBRARY STREQUAL "musl")
  add_executable(apolune-static ${command_sources})
  apolune_embed_code(apolune-static)
  target_link_libraries(apolune-static PRIVATE platform_commands)
  target_compile_definitions(apolune-static PRIVATE
    APOLUNE_PROCESSOR_NAME="${APOLUNE_PROCESSOR_NAME}")
  target_link_options(apolune-static PRIVATE -static)
endif()

file(GLOB archiver_sources CONFIGURE_DEPENDS src/archiver/*.c)
add_library(archiver OBJECT ${archiver_sources})
target_link_libraries(archiver PUBLIC platform_commands)
add_executable(apolune-archive src/cmd/apolune_archive.c)
apolune_embed_code(apolune-archive)
target_link_libraries(apolune-archive PRIVATE archiver)
target_link_options(apolune-archive PRIVATE ${export_lua} ${export_apolune})
set_target_properties(apolune-archive PROPERTIES ENABLE_EXPORTS ON LINK_DEPENDS "${export_maps}")

if(APOLUNE_HAS_JIT AND APOLUNE_SERVER AND (PROJECT_IS_TOP_LEVEL OR APOLUNE_TESTS))
  include(cmake/jitserver.cmake)
endif()

if(APOLUNE_INSTALL)
  include(cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/package.cmake)
  endif()
endif()

if(APOLUNE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
