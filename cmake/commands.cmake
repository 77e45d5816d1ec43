# The commands for the selected version of Lua.

file(GLOB command_sources CONFIGURE_DEPENDS src/cmd/apolune/*.c)
add_executable(apolune${suffix} ${command_sources})
add_executable(Apolune::apolune${suffix} ALIAS apolune${suffix})
apolune_embed_code(apolune${suffix})
target_link_libraries(apolune${suffix} PRIVATE platform_commands)
target_compile_definitions(apolune${suffix} PRIVATE APOLUNE_PROCESSOR_NAME="${APOLUNE_PROCESSOR_NAME}")
# The command holds its own VM, and C modules import the API from the process.
target_link_options(apolune${suffix} PRIVATE ${export_lua} ${export_apolune})
set_target_properties(apolune${suffix} PROPERTIES ENABLE_EXPORTS ON LINK_DEPENDS "${export_maps}")

# glibc cannot be linked statically: even then, it loads libraries to look up names.
if(APOLUNE_C_LIBRARY STREQUAL "musl")
  add_executable(apolune-static${suffix} ${command_sources})
  apolune_embed_code(apolune-static${suffix})
  target_link_libraries(apolune-static${suffix} PRIVATE platform_commands)
  target_compile_definitions(apolune-static${suffix} PRIVATE
    APOLUNE_PROCESSOR_NAME="${APOLUNE_PROCESSOR_NAME}")
  target_link_options(apolune-static${suffix} PRIVATE -static)
endif()

file(GLOB archiver_sources CONFIGURE_DEPENDS src/archiver/*.c)
add_library(archiver${suffix} OBJECT ${archiver_sources})
target_link_libraries(archiver${suffix} PUBLIC apolune_internals${suffix} platform_commands)
# A bundle is a copy of this command with its modules attached, so the command can also run those.
file(GLOB bundle_sources CONFIGURE_DEPENDS src/cmd/bundle/*.c)
add_executable(apolune-archive${suffix} src/cmd/apolune_archive.c src/cmd/apolune/execute.c
               ${bundle_sources})
apolune_embed_code(apolune-archive${suffix})
target_link_libraries(apolune-archive${suffix} PRIVATE archiver${suffix})
target_link_options(apolune-archive${suffix} PRIVATE ${export_lua} ${export_apolune})
set_target_properties(apolune-archive${suffix} PROPERTIES ENABLE_EXPORTS ON LINK_DEPENDS "${export_maps}")

add_executable(apolune-luac${suffix} src/cmd/apolune_luac.c)
apolune_embed_code(apolune-luac${suffix})
target_link_libraries(apolune-luac${suffix} PRIVATE platform_commands)

if(APOLUNE_HAS_JIT AND APOLUNE_SERVER AND (PROJECT_IS_TOP_LEVEL OR APOLUNE_TESTS))
  include(cmake/jitserver.cmake)
endif()
