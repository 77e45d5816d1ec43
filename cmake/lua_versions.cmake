# The tree is compiled once for each version of Lua. The names of a version's targets and files end
# in its suffix. That of 5.4 is empty, since every name that was released goes on meaning 5.4.

set(apolune_lua_versions 5.4)
if(APOLUNE_LUA_5_5)
  list(APPEND apolune_lua_versions 5.5)
endif()

# Sets the variables by which the other files, and the functions below, know a version.
macro(apolune_select_version version)
  set(lua_version ${version})
  string(REPLACE 5.4 "" suffix ${version})
  # The public headers in this folder choose the column of src/base/dialect.h.
  set(header_folder ${PROJECT_SOURCE_DIR}/include/${suffix})
  set(whole_object ${PROJECT_BINARY_DIR}/whole${suffix}.o)
  set(export_maps ${PROJECT_BINARY_DIR}/lua${suffix}.map ${PROJECT_BINARY_DIR}/apolune${suffix}.map)
  set(export_lua LINKER:--version-script=${PROJECT_BINARY_DIR}/lua${suffix}.map)
  set(export_apolune LINKER:--version-script=${PROJECT_BINARY_DIR}/apolune${suffix}.map)
endmacro()

# Puts the whole VM into a target.
function(apolune_embed_code target)
  if(lto_options)
    target_sources(${target} PRIVATE ${whole_object})
    add_dependencies(${target} apolune_whole${suffix})
  else()
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:apolune_objects${suffix}>)
  endif()
  target_link_libraries(${target} PRIVATE apolune_internals${suffix})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
endfunction()

# Any further arguments are object libraries with C++ in them.
function(apolune_shared_library target name)
  add_library(${target} SHARED)
  apolune_embed_code(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION 0)
  # nodelete: states and C modules come and go, and the runtime is kept for them. -Bsymbolic: our
  # calls stay ours in a process that has another Lua too.
  target_link_options(${target} PRIVATE ${export_lua} LINKER:-z,nodelete LINKER:-Bsymbolic)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${export_maps}")
  if(ARGN)
    target_link_libraries(${target} PRIVATE ${ARGN})
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
endfunction()

# A shared library, and the drop-in that stands in for the system's Lua. The names of the targets
# have `variant` in them, and those of the files end in `ending`.
function(apolune_library_and_drop_in variant ending)
  set(library apolune${suffix}${ending})
  apolune_shared_library(apolune_shared${variant}${suffix} ${library} ${ARGN})
  target_link_options(apolune_shared${variant}${suffix} PRIVATE ${export_apolune})

  if(APOLUNE_C_LIBRARY STREQUAL "glibc")
    # The drop-in is complete, so it can be copied alone. But it is an ELF auxiliary filter: where the
    # loader finds libapolune, it binds to that, and a process that asks for both gets one runtime.
    set(drop_in apolune_compat${variant}${suffix})
    apolune_shared_library(${drop_in} lua${lua_version}${ending} ${ARGN})
    target_link_options(${drop_in} PRIVATE LINKER:--auxiliary=lib${library}.so.0)
    set_target_properties(${drop_in} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY compat INSTALL_RPATH $ORIGIN/.. BUILD_WITH_INSTALL_RPATH ON)
  else()
    # musl's loader has no filters. But it ignores sonames and symbol versions, and knows a library by
    # its file, so a link does the same. The first name is Alpine's, and the second Debian's.
    foreach(name lua-${lua_version} lua${lua_version})
      file(CREATE_LINK ../lib${library}.so.0 ${PROJECT_BINARY_DIR}/compat/lib${name}${ending}.so.0
           SYMBOLIC)
    endforeach()
  endif()
endfunction()
