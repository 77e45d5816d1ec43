# Tests are found by their names; docs/development.md lists the kinds. Each runs once in each mode,
# as FOLDER/NAME.MODE, labelled with its kind and its mode.
#
# This file is read once for each version of Lua. Under 5.5 the tests' names begin with 5.5/, and their
# targets end in 5.5. The version is a third label.

if(suffix)
  set(name_prefix ${lua_version}/)
  set(left_out
    # These need PUC Lua, or programs for it, and Debian has none for 5.5. tests/lua55 stands in. Of
    # drop_in, only gdb_test.sh needs neither.
    archive/penlight "drop_in/[^g]" front/exchange fuzz/ hosts/
    # Our borders are those of PUC Lua 5.4, and 5.5 has others.
    cases/borders_past_gaps
    # These are about the tree, its packages and its releases.
    cross/ docs/ musl/ package/ project/ released/
    # These are slow to build or to run, and nothing in them depends on the version.
    base/ cache/flood debugger/connecting "heap/.*\\.c$" heap/table_history
    "jit/(assembler_|forgetting|register_)" "lib/(locales|pattern_cache)" model/ remote/ share/threads threads/
    "readers/(archive|declarations|format|pack|pattern|serialised)_")
  list(JOIN left_out "|" left_out)
  set(left_out "^(${left_out})")
else()
  set(left_out "^lua55/")
endif()

add_compile_definitions(_GNU_SOURCE)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

# Finds files as apolune_glob() does, less those that need what this build goes without.
function(find_tests result)
  apolune_glob(files ${ARGN})
  list(FILTER files EXCLUDE REGEX "${left_out}")
  if(suffix AND NOT APOLUNE_REPEAT_TESTS)
    list(FILTER files INCLUDE REGEX "^lua55/")
  endif()
  if(NOT TARGET server${suffix})
    list(FILTER files EXCLUDE REGEX "^remote/")
  endif()
  if(NOT APOLUNE_CAPSTONE_TESTS)
    list(FILTER files EXCLUDE REGEX "^jit/assembler_|/ir/|unwinding_x64")
  endif()
  if(NOT APOLUNE_CXX_TESTS)
    list(FILTER files EXCLUDE REGEX "\\.cpp$")
  endif()
  if(NOT APOLUNE_CXX_LIBRARY)
    list(FILTER files EXCLUDE REGEX "^exceptions/|^drop_in/exceptions")
  endif()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

if(APOLUNE_CXX_TESTS)
  enable_language(CXX)
endif()
if(APOLUNE_HAS_JIT AND APOLUNE_CAPSTONE_TESTS)
  find_library(CAPSTONE_LIBRARY capstone REQUIRED)
endif()

set(options_off "--jit=off")
set(options_on "")
set(options_eager "--jit=eager")
set(options_gc "--jit=off --stress=gc")
set(options_eager_gc "--jit=eager --stress=gc")
set(options_flush "--stress=flush")
set(options_deopt "--jit=eager --stress=deopt")
set(options_allocation "--jit=eager --stress=deopt,allocation")
set(options_lifetime "--jit=eager --stress=lifetime")
set(options_forget "--jit=eager --stress=forget,lifetime")
if(APOLUNE_HAS_JIT)
  set(program_modes off eager)
  set(script_modes off on eager gc eager_gc flush deopt allocation lifetime forget)
else()
  set(program_modes off)
  set(script_modes off gc flush)
endif()

# Tests start the commands too, by $APOLUNE and the like, or arg[-1]. In a cross build those name
# scripts that emulate them.
function(locate_command variable name)
  set(command ${PROJECT_BINARY_DIR}/${name}${suffix})
  if(CMAKE_CROSSCOMPILING)
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
    set(launcher ${CMAKE_CURRENT_BINARY_DIR}/${name})
    file(WRITE ${launcher} "#!/bin/sh\nexec ${emulator} -0 \"$0\" ${command} \"$@\"\n")
    file(CHMOD ${launcher} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
    set(command ${launcher})
  endif()
  set(${variable} ${command} PARENT_SCOPE)
endfunction()
locate_command(apolune apolune)
locate_command(apolune_archive apolune-archive)
locate_command(apolune_luac apolune-luac)
locate_command(apolune_jitserver apolune-jitserver)
set(here ${CMAKE_CURRENT_SOURCE_DIR})

# Only a test that hangs should reach this. Sanitizers and emulation slow some tests fortyfold.
if(APOLUNE_SANITIZE OR CMAKE_CROSSCOMPILING)
  set(timeout_seconds 900)
else()
  set(timeout_seconds 300)
endif()

function(add_test_in_modes source kind)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "FOLDER" "MODES;COMMAND")
  string(REGEX REPLACE "(_test)?\\.[a-z]+$" "" name ${name_prefix}${source})
  set(environment
    "LUA_PATH=${here}/?.lua\;\;" "LUA_CPATH=${CMAKE_CURRENT_BINARY_DIR}/modules/?.so\;\;"
    APOLUNE=${apolune} APOLUNE_ARCHIVE=${apolune_archive} APOLUNE_JITSERVER=${apolune_jitserver}
    APOLUNE_LUAC=${apolune_luac} APOLUNE_HAS_JIT=${APOLUNE_HAS_JIT} APOLUNE_SANITIZE=${APOLUNE_SANITIZE}
    APOLUNE_C_LIBRARY=${APOLUNE_C_LIBRARY} APOLUNE_CC=${CMAKE_C_COMPILER}
    APOLUNE_HAS_SERVER=$<TARGET_EXISTS:server${suffix}> APOLUNE_HAS_CAPSTONE=$<BOOL:${APOLUNE_CAPSTONE_TESTS}>
    APOLUNE_LUA_VERSION=${lua_version} APOLUNE_SUFFIX=${suffix} APOLUNE_NATIVE_BUILD=${APOLUNE_NATIVE_BUILD}
    APOLUNE_SOURCE_DIR=${PROJECT_SOURCE_DIR} APOLUNE_BUILD_DIR=${PROJECT_BINARY_DIR})
  # The other modes force what the two versions share.
  if(suffix AND NOT source MATCHES "^lua55/")
    if(kind STREQUAL "program" AND APOLUNE_HAS_JIT)
      list(REMOVE_ITEM test_MODES off)
    endif()
    list(FILTER test_MODES INCLUDE REGEX "^(off|on|eager|eager_gc|allocation)$")
  endif()
  foreach(mode ${test_MODES})
    add_test(NAME ${name}.${mode} COMMAND ${test_COMMAND} WORKING_DIRECTORY ${test_FOLDER})
    set_tests_properties(${name}.${mode} PROPERTIES LABELS "${kind};${mode};${lua_version}"
                         TIMEOUT ${timeout_seconds}
                         ENVIRONMENT "APOLUNE_OPTIONS=${options_${mode}};${environment}")
  endforeach()
endfunction()

# NAME_module.c becomes NAME.so on every test's LUA_CPATH.
add_custom_target(test_modules${suffix} ALL)
apolune_glob(modules *_module.c)
foreach(source ${modules})
  string(REGEX REPLACE "^.*/|_module.c$" "" name ${source})
  add_library(${name}_module${suffix} MODULE ${source})
  target_include_directories(${name}_module${suffix} PRIVATE ${header_folder})
  set_target_properties(${name}_module${suffix} PROPERTIES
    OUTPUT_NAME ${name} PREFIX "" LIBRARY_OUTPUT_DIRECTORY modules C_VISIBILITY_PRESET default)
  add_dependencies(test_modules${suffix} ${name}_module${suffix})
endforeach()
if(APOLUNE_HAS_JIT)
  target_include_directories(tiers_module${suffix} PRIVATE ../src)
endif()

add_library(test_base${suffix} INTERFACE)
target_include_directories(test_base${suffix} INTERFACE .)
target_link_libraries(test_base${suffix} INTERFACE core${suffix} ${CMOCKA_LIBRARY} ${CAPSTONE_LIBRARY})
target_compile_definitions(test_base${suffix} INTERFACE
  APOLUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  APOLUNE_BUILD_DIR="${PROJECT_BINARY_DIR}"
  APOLUNE_MODULE_DIR="${CMAKE_CURRENT_BINARY_DIR}/modules"
  APOLUNE_LIBRARY="${PROJECT_BINARY_DIR}/libapolune${suffix}.so.0"
  APOLUNE_COMPAT_LIBRARY="${PROJECT_BINARY_DIR}/compat/liblua${lua_version}.so.0")

# What test programs share. It is an archive, so each takes only what it uses.
apolune_glob(support support/*.c)
list(FILTER support EXCLUDE REGEX "_module.c$")
if(support)
  add_library(test_support${suffix} STATIC ${support})
  target_link_libraries(test_support${suffix} PUBLIC test_base${suffix})
  link_libraries(test_support${suffix})
endif()

# tests/heap/table_test.c is the target heap_table_test.
find_tests(programs *_test.c *_test.cpp)
foreach(source ${programs})
  string(REGEX REPLACE "\\.c(pp)?$" "" target ${source})
  string(REPLACE "/" "_" target ${target}${suffix})
  add_executable(${target} ${source})
  if(source MATCHES "^remote/")
    target_link_libraries(${target} PRIVATE server${suffix})
    add_dependencies(${target} apolune-jitserver${suffix})
  elseif(source MATCHES "^exceptions/")
    target_link_libraries(${target} PRIVATE apolune_exceptions${suffix})
  endif()
  target_link_libraries(${target} PRIVATE test_base${suffix})
  add_test_in_modes(${source} program MODES ${program_modes} FOLDER ${here} COMMAND ${target})
endforeach()

find_tests(scripts *_test.lua)
foreach(source ${scripts})
  set(modes ${script_modes})
  if(source MATCHES "/ir/")
    set(modes on)  # they choose their own options
  endif()
  add_test_in_modes(${source} script MODES ${modes} FOLDER ${here} COMMAND ${apolune} ${source})
endforeach()

find_tests(cases cases/*.lua)
foreach(source ${cases})
  get_filename_component(name ${source} NAME_WE)
  add_test_in_modes(${source} case MODES ${script_modes} FOLDER ${here}/cases
                    COMMAND ${here}/support/run_case.sh ${name} ${apolune})
endforeach()

# These start compile servers of their own.
find_tests(remote_tests remote/*_test.py)
foreach(source ${remote_tests})
  add_test_in_modes(${source} remote MODES on FOLDER ${here} COMMAND python3 -B ${here}/${source})
endforeach()

# These drive the debug adapter. How it connects does not depend on the mode.
if(TARGET apolune-dap AND NOT CMAKE_CROSSCOMPILING)
  find_tests(debugger_tests debugger/*_test.py)
  foreach(source ${debugger_tests})
    set(modes ${script_modes})
    list(FILTER modes EXCLUDE REGEX "^(gc|deopt|lifetime)$")
    if(source MATCHES connecting)
      set(modes on)
    endif()
    add_test_in_modes(${source} debugger MODES ${modes} FOLDER ${here} COMMAND python3 -B ${here}/${source})
  endforeach()
endif()

# Shell tests use what was built as a user would. Their kind is their folder.
function(add_shell_tests folder)
  find_tests(shell_tests ${folder}/*_test.sh)
  foreach(source ${shell_tests})
    add_test_in_modes(${source} ${folder} MODES ${ARGN} FOLDER ${here}/${folder}
                      COMMAND bash ${here}/${source})
  endforeach()
endfunction()

add_shell_tests(archive on)
add_shell_tests(command on)
add_shell_tests(coverage on)
add_shell_tests(docs on)
add_shell_tests(ffi eager)
add_shell_tests(fuzz on)
add_shell_tests(released ${program_modes})
if(APOLUNE_HAS_JIT)
  add_shell_tests(released on)
endif()
if(NOT CMAKE_CROSSCOMPILING AND (TARGET server${suffix} OR NOT APOLUNE_HAS_JIT))
  add_shell_tests(readers on)
endif()
if(APOLUNE_NATIVE_BUILD)
  add_shell_tests(cross on)
endif()
add_shell_tests(musl on)
if(NOT CMAKE_CROSSCOMPILING)
  add_shell_tests(bundle on)
endif()
# These mix our binaries with Debian's.
if(NOT CMAKE_CROSSCOMPILING AND NOT APOLUNE_SANITIZE AND APOLUNE_C_LIBRARY STREQUAL "glibc")
  add_shell_tests(drop_in on)
  add_shell_tests(lua55 on)
  add_shell_tests(package on)
  add_shell_tests(project on)
  add_shell_tests(front on)
  add_shell_tests(cache on)
  add_shell_tests(hosts on ${program_modes})
endif()

if(suffix AND NOT APOLUNE_REPEAT_TESTS)
  return()
endif()

# This has none of the product's code, so one build is enough to check it.
if(APOLUNE_MEMORY_MODELS AND NOT suffix)
  add_executable(check_models memory_order/check_models.cpp)
  target_compile_features(check_models PRIVATE cxx_std_17)
  # Relacy's threads jump between stacks, which a fortified longjmp() refuses, and it replaces only
  # the unsized `delete`. Without the space, CMake would drop the -U as a repeat of an earlier one.
  target_compile_options(check_models PRIVATE
    -O1 "SHELL:-U _FORTIFY_SOURCE" -fno-sized-deallocation)
  add_test_in_modes(memory_order/models model MODES off FOLDER ${here} COMMAND check_models)
endif()

add_library(fault_injection${suffix} OBJECT faults/injection.c faults/scenario.c)
foreach(function malloc calloc realloc mmap mprotect mremap pthread_create)
  target_link_options(fault_injection${suffix} INTERFACE LINKER:--wrap=${function})
endforeach()
target_link_libraries(faults_scenarios_test${suffix} PRIVATE fault_injection${suffix})
target_link_libraries(faults_snapshot_test${suffix} PRIVATE fault_injection${suffix})
target_link_libraries(faults_unfailing_test${suffix} PRIVATE fault_injection${suffix})
target_link_libraries(faults_archive_test${suffix} PRIVATE fault_injection${suffix} archiver${suffix})
add_dependencies(faults_archive_test${suffix} apolune${suffix} apolune-archive${suffix})

target_sources(soak_threads_test${suffix} PRIVATE soak/archives.c soak/worker.c soak/shared_check.c)
target_compile_definitions(soak_threads_test${suffix} PRIVATE
  APOLUNE_COMMAND="${apolune}" ARCHIVER_COMMAND="${apolune_archive}")
add_dependencies(soak_threads_test${suffix} apolune${suffix} apolune-archive${suffix})
if(APOLUNE_HAS_JIT AND NOT suffix)
  add_test_in_modes(soak/threads_test.c program MODES on lifetime forget FOLDER ${here} COMMAND soak_threads_test${suffix})
  add_test_in_modes(snapshot/random_test.c program MODES on eager_gc allocation FOLDER ${here}
                    COMMAND snapshot_random_test${suffix})
endif()

if(TARGET server AND NOT suffix)
  add_executable(openssl_host remote/openssl_host.c)
  target_link_libraries(openssl_host PRIVATE test_base OpenSSL::SSL)
endif()

# libFuzzer drives these in a build made for it. In any other they replay the files that they are given.
add_custom_target(fuzzers${suffix} ALL DEPENDS apolune${suffix} apolune-archive${suffix})
find_tests(fuzzers *_fuzzer.c)
foreach(source ${fuzzers})
  get_filename_component(target ${source} NAME_WE)
  string(APPEND target ${suffix})
  add_executable(${target} ${source})
  add_dependencies(fuzzers${suffix} ${target})
  if(source MATCHES "^remote/")
    target_link_libraries(${target} PRIVATE server${suffix})
  endif()
  target_link_libraries(${target} PRIVATE test_base${suffix})
  if(APOLUNE_SANITIZE MATCHES fuzzer)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer -static-libsan)
  else()
    target_sources(${target} PRIVATE readers/replay.c)
  endif()
endforeach()
if(TARGET server AND NOT suffix)
  add_executable(protocol_seeds remote/protocol_seeds.c)
  add_dependencies(fuzzers protocol_seeds)
endif()
