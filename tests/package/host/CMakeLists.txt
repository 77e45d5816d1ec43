# A project that uses Apolune: from a git repository if one is given, otherwise as installed.
cmake_minimum_required(VERSION 3.22)
project(Host C)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(Apolune GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(Apolune)
else()
  find_package(Apolune 0.1 REQUIRED)
endif()

foreach(program host extensions)
  foreach(kind shared static)
    add_executable(${program}_${kind} ${program}.c)
    target_link_libraries(${program}_${kind} Apolune::${kind})
  endforeach()
endforeach()
file(GENERATE OUTPUT command_path CONTENT $<TARGET_FILE:Apolune::apolune>)
