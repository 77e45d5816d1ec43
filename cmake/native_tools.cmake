# What gdb and perf need of the build.

# `perf record -g` follows frame pointers, so every function that can be on the C stack under Lua code
# keeps one. The layers below src/vm never run Lua, and would pay the most. The two usual copies of
# the interpreter need the register, so perf's options choose the third. docs/native-tools.md says what
# that leaves out. Each such frame takes 16 bytes more, which musl's small stacks cannot spare.
apolune_glob(framed_sources src/*.c)
list(FILTER framed_sources EXCLUDE REGEX "^src/(platform|base|model|front|cache|jit|heap)/")
list(FILTER framed_sources EXCLUDE REGEX "/interpreter_(recording|alone)[.]c$")
if(NOT APOLUNE_C_LIBRARY STREQUAL "musl")
  set_property(SOURCE ${framed_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-omit-frame-pointer)
endif()

# gdb looks for two local symbols by name, and link-time optimisation would rename them.
set_property(SOURCE src/platform/debugger_list.c APPEND PROPERTY COMPILE_OPTIONS -fno-lto)

if(APOLUNE_INSTALL)
  install(FILES scripts/apolune_gdb.py DESTINATION ${CMAKE_INSTALL_DATADIR}/apolune COMPONENT main)
endif()
