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

function(apolune_shared_library target name)
  add_library(${target} SHARED)
  apolune_embed_code(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION 0)
  # nodelete: states and C modules come and go, and the runtime is kept for them. -Bsymbolic: our
  # calls stay ours in a process that has another Lua too.
  target_link_options(${target} PRIVATE ${export_lua} LINKER:-z,nodelete LINKER:-Bsymbolic)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${export_maps}")
endfunction()
