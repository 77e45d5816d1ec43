# The VM is compiled once, and that code goes into every library, the command and the tests.

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(apolune_internals INTERFACE)
target_include_directories(apolune_internals INTERFACE include src)
target_include_directories(apolune_internals SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_link_libraries(apolune_internals INTERFACE ${apolune_system_libraries})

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
target_link_libraries(platform_commands PUBLIC apolune_internals rt)
# musl takes this for the default stack of the program's threads, which is otherwise 128 kB. So the
# workers of the archiver and the server, and the threads of C modules, get what they do on glibc.
target_link_options(platform_commands INTERFACE LINKER:-z,stack-size=8388608)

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
file(CONFIGURE OUTPUT build_settings.txt CONTENT "@settings@\n" @ONLY)
file(GLOB_RECURSE identity_inputs CONFIGURE_DEPENDS src/*.c src/*.h src/*.S include/*.h)
add_custom_command(
  OUTPUT build_identity.c
  COMMAND ${CMAKE_COMMAND} -DSETTINGS=${PROJECT_BINARY_DIR}/build_settings.txt
          -DOUTPUT=${PROJECT_BINARY_DIR}/build_identity.c
          -P ${CMAKE_CURRENT_LIST_DIR}/build_identity.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${identity_inputs} ${PROJECT_BINARY_DIR}/build_settings.txt
          ${CMAKE_CURRENT_LIST_DIR}/build_identity.cmake)

apolune_glob(sources src/*.c src/*.S)
list(FILTER sources EXCLUDE REGEX "^src/(archiver|server|cmd|platform/commands)/")
add_library(apolune_objects OBJECT ${sources} build_identity.c)
target_link_libraries(apolune_objects PRIVATE apolune_internals)

# All of it as one object file. Link-time optimisation happens here, so it too is paid for once.
set(whole_object ${PROJECT_BINARY_DIR}/whole.o)
set(code $<TARGET_OBJECTS:apolune_objects>)
set(lto_options "")
if(APOLUNE_LTO AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  target_compile_options(apolune_objects PRIVATE -flto)
  set(lto_options -flto=auto -flinker-output=nolto-rel -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
  set(code ${whole_object})
endif()
add_custom_command(
  OUTPUT ${whole_object}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${lto_options} -o ${whole_object}
          $<TARGET_OBJECTS:apolune_objects>
  DEPENDS apolune_objects $<TARGET_OBJECTS:apolune_objects>
  COMMAND_EXPAND_LISTS)
add_custom_target(apolune_whole DEPENDS ${whole_object})

function(apolune_embed_code target)
  target_sources(${target} PRIVATE ${code})
  target_link_libraries(${target} PRIVATE apolune_internals)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
  if(lto_options)
    add_dependencies(${target} apolune_whole)
  endif()
endfunction()

set(export_maps ${CMAKE_CURRENT_LIST_DIR}/lua.map ${CMAKE_CURRENT_LIST_DIR}/apolune.map)
set(export_lua LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/lua.map)
set(export_apolune LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/apolune.map)

function(apolune_shared_library target name)
  add_library(${target} SHARED)
  apolune_embed_code(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION 0)
  # nodelete: states and C modules come and go, and the runtime is kept for them. -Bsymbolic: our
  # calls stay ours in a process that has another Lua too.
  target_link_options(${target} PRIVATE ${export_lua} LINKER:-z,nodelete LINKER:-Bsymbolic)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${export_maps}")
endfunction()

apolune_shared_library(apolune_shared apolune)
target_link_options(apolune_shared PRIVATE ${export_apolune})

if(APOLUNE_C_LIBRARY STREQUAL "glibc")
  # The drop-in is complete, so it can be copied alone. But it is an ELF auxiliary filter: where the
  # loader finds libapolune, it binds to that, and a process that asks for both gets one runtime.
  apolune_shared_library(apolune_compat lua5.4)
  target_link_options(apolune_compat PRIVATE LINKER:--auxiliary=libapolune.so.0)
  set_target_properties(apolune_compat PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY compat INSTALL_RPATH $ORIGIN/.. BUILD_WITH_INSTALL_RPATH ON)
else()
  # musl's loader has no filters. But it ignores sonames and symbol versions, and knows a library by
  # its file, so a link does the same. The first name is Alpine's, and the second Debian's.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/compat)
  foreach(name liblua-5.4.so.0 liblua5.4.so.0)
    file(CREATE_LINK ../libapolune.so.0 ${PROJECT_BINARY_DIR}/compat/${name} SYMBOLIC)
  endforeach()
endif()

# Hidden names would still clash with a host's own in a static link, so they are made local.
add_custom_command(
  OUTPUT public.o
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${whole_object} public.o
  DEPENDS apolune_whole ${whole_object})
add_library(apolune_static STATIC public.o)
target_link_libraries(apolune_static INTERFACE ${apolune_system_libraries})
set_target_properties(apolune_static PROPERTIES OUTPUT_NAME apolune LINKER_LANGUAGE C)

foreach(kind shared static)
  add_library(Apolune::${kind} ALIAS apolune_${kind})
  set_target_properties(apolune_${kind} PROPERTIES EXPORT_NAME ${kind})
  target_include_directories(apolune_${kind} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/apolune>)
endforeach()

if(APOLUNE_TESTS)
  # With the internals visible.
  add_library(core STATIC)
  apolune_embed_code(core)
  target_link_libraries(core INTERFACE apolune_internals)
endif()
