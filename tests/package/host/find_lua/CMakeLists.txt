# A project that knows nothing of Apolune, and asks for Lua.
cmake_minimum_required(VERSION 3.22)
project(FindsLua C)

find_package(Lua ${VERSION} EXACT REQUIRED)
add_executable(host ../host.c)
target_include_directories(host PRIVATE ${LUA_INCLUDE_DIR})
target_link_libraries(host ${LUA_LIBRARIES})
