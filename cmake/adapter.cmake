# The debug adapter. Only it links Jansson, and one serves every version of Lua.

find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)

file(GLOB adapter_sources CONFIGURE_DEPENDS src/adapter/*.c)
add_executable(apolune-dap src/cmd/apolune_dap.c ${adapter_sources})
apolune_embed_code(apolune-dap)
target_include_directories(apolune-dap SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
target_link_libraries(apolune-dap PRIVATE platform_commands ${JANSSON_LIBRARY})
add_dependencies(apolune-dap apolune)
