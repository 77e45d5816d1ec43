# Which processor this build is for, and so which of the sources it takes.

# Each processor that has a back end, by the name of its folders. A folder of that name, or a test
# with that word in its name, is built only for that processor.
set(apolune_processors x64 arm64)

# These are built only for a processor that has a back end.
set(apolune_jit_folders
  src/archive/jit
  src/jit
  src/remote
  src/vm/jit
  tests/api/jit
  tests/jit
  tests/remote)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(APOLUNE_PROCESSOR x64)
  set(APOLUNE_PROCESSOR_NAME x86-64)
  set(APOLUNE_HAS_JIT 1)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(APOLUNE_PROCESSOR arm64)
  set(APOLUNE_PROCESSOR_NAME arm64)
  set(APOLUNE_HAS_JIT 1)
else()
  set(APOLUNE_PROCESSOR none)
  set(APOLUNE_PROCESSOR_NAME ${CMAKE_SYSTEM_PROCESSOR})
  set(APOLUNE_HAS_JIT 0)
endif()

# Finds the files under the current folder that match, less those that are not for this processor
# or this C library.
function(apolune_glob result)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  foreach(word ${apolune_processors} ${apolune_c_libraries})
    if(NOT word STREQUAL APOLUNE_PROCESSOR AND NOT word STREQUAL APOLUNE_C_LIBRARY)
      list(FILTER files EXCLUDE REGEX ${word})
    endif()
  endforeach()
  if(NOT APOLUNE_HAS_JIT)
    foreach(folder ${apolune_jit_folders})
      file(GLOB_RECURSE unwanted RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
           ${PROJECT_SOURCE_DIR}/${folder}/*)
      list(REMOVE_ITEM files ${unwanted})
    endforeach()
  endif()
  set(${result} ${files} PARENT_SCOPE)
endfunction()
