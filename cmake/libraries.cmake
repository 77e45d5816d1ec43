# The libraries for the selected version of Lua. The VM is compiled once for it, and that code goes
# into every library, the commands and the tests.

add_library(apolune_internals${suffix} INTERFACE)
target_include_directories(apolune_internals${suffix} INTERFACE ${header_folder})
target_link_libraries(apolune_internals${suffix} INTERFACE apolune_basics)

# The build's identity; see src/base/build_identity.h. The processor and the flags go to the
# script in a file, which is rewritten only when they change.
get_directory_property(options COMPILE_OPTIONS)
get_directory_property(definitions COMPILE_DEFINITIONS)
list(TRANSFORM definitions PREPEND -D)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${build_type}}")
set(settings ${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR} ${CMAKE_LIBRARY_ARCHITECTURE}
             ${APOLUNE_C_LIBRARY} ${flags} ${options} ${definitions})
# Warnings, debugging information and search paths change no code, and may name the folder.
list(FILTER settings EXCLUDE REGEX "^(-W[^p]|-Wp[^,]|-g|-I|-isystem|/|-f[a-z]+-prefix-map=)")
list(JOIN settings "\n" settings)
file(CONFIGURE OUTPUT build_settings${suffix}.txt CONTENT "@settings@\n" @ONLY)
file(GLOB_RECURSE identity_inputs CONFIGURE_DEPENDS src/*.c src/*.h src/*.S include/*.h)
add_custom_command(
  OUTPUT build_identity${suffix}.c
  COMMAND ${CMAKE_COMMAND} -DSETTINGS=${PROJECT_BINARY_DIR}/build_settings${suffix}.txt
          -DOUTPUT=${PROJECT_BINARY_DIR}/build_identity${suffix}.c
          -P ${CMAKE_CURRENT_LIST_DIR}/build_identity.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${identity_inputs} ${PROJECT_BINARY_DIR}/build_settings${suffix}.txt
          ${CMAKE_CURRENT_LIST_DIR}/build_identity.cmake)

apolune_glob(sources src/*.c src/*.S)
list(FILTER sources EXCLUDE REGEX "^src/(adapter|archiver|exceptions|server|cmd|platform/commands)/")
add_library(apolune_objects${suffix} OBJECT ${sources} build_identity${suffix}.c)
target_link_libraries(apolune_objects${suffix} PRIVATE apolune_internals${suffix})

# All of it as one object file. Link-time optimisation happens here, so it too is paid for once.
set(lto_options "")
if(APOLUNE_LTO AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  target_compile_options(apolune_objects${suffix} PRIVATE -flto)
  set(lto_options -flto=auto -flinker-output=nolto-rel -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
endif()
add_custom_command(
  OUTPUT ${whole_object}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${lto_options} -o ${whole_object}
          $<TARGET_OBJECTS:apolune_objects${suffix}>
  DEPENDS apolune_objects${suffix} $<TARGET_OBJECTS:apolune_objects${suffix}>
  COMMAND_EXPAND_LISTS)
add_custom_target(apolune_whole${suffix} DEPENDS ${whole_object})

configure_file(cmake/lua.map.in lua${suffix}.map @ONLY)
configure_file(cmake/apolune.map.in apolune${suffix}.map @ONLY)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/compat)
apolune_library_and_drop_in("" "")
if(APOLUNE_CXX_LIBRARY)
  # These few functions take the place of weak ones in the VM; see src/vm/catching.h.
  add_library(apolune_exceptions${suffix} OBJECT src/exceptions/catching.c src/exceptions/throwing.cpp)
  target_link_libraries(apolune_exceptions${suffix} PRIVATE apolune_internals${suffix})
  apolune_library_and_drop_in(_cxx -c++ apolune_exceptions${suffix})
endif()

# conda-forge's name for the library, which has no symbol versions there.
if(suffix)
  file(CREATE_LINK liblua${lua_version}.so.0 ${PROJECT_BINARY_DIR}/compat/liblua.so.${lua_version}
       SYMBOLIC)
endif()

# Hidden names would still clash with a host's own in a static link, so they are made local.
add_custom_command(
  OUTPUT public${suffix}.o
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${whole_object} public${suffix}.o
  DEPENDS apolune_whole${suffix} ${whole_object})
add_library(apolune_static${suffix} STATIC public${suffix}.o)
target_link_libraries(apolune_static${suffix} INTERFACE ${apolune_system_libraries})
set_target_properties(apolune_static${suffix} PROPERTIES OUTPUT_NAME apolune${suffix} LINKER_LANGUAGE C)

foreach(kind ${apolune_library_kinds})
  add_library(Apolune::${kind}${suffix} ALIAS apolune_${kind}${suffix})
  set_target_properties(apolune_${kind}${suffix} PROPERTIES EXPORT_NAME ${kind}${suffix})
  target_include_directories(apolune_${kind}${suffix} INTERFACE
    $<BUILD_INTERFACE:${header_folder}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/apolune/${suffix}>)
endforeach()

if(APOLUNE_TESTS)
  # With the internals visible.
  add_library(core${suffix} STATIC)
  apolune_embed_code(core${suffix})
  target_link_libraries(core${suffix} INTERFACE apolune_internals${suffix})
endif()
