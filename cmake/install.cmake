# Every installed name is Apolune's own, so the system's Lua is never displaced. Files with Lua's
# names lie under lib/apolune, where nothing looks unless it is told to.

include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/lua_prefix.cmake)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Apolune)
set(manual_folder ${CMAKE_INSTALL_DATADIR}/doc/apolune)
set(drop_in_folder ${CMAKE_INSTALL_LIBDIR}/apolune)

# Installs the selected version's command of that name, if it is built. All versions have one page.
function(apolune_install_command name)
  if(NOT TARGET ${name}${suffix})
    return()
  endif()
  install(TARGETS ${name}${suffix} ${ARGN})
  set(page ${PROJECT_SOURCE_DIR}/docs/man/${name}.1)
  if(suffix)
    set(page ${PROJECT_BINARY_DIR}/man/${name}${suffix}.1)
    file(CONFIGURE OUTPUT ${page} CONTENT ".so man1/${name}.1\n")
  endif()
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endfunction()

# `variant` and `ending` are as for apolune_library_and_drop_in().
function(apolune_install_library variant ending)
  install(TARGETS apolune_shared${variant}${suffix} EXPORT Apolune)
  if(TARGET apolune_compat${variant}${suffix})
    install(TARGETS apolune_compat${variant}${suffix} LIBRARY DESTINATION ${drop_in_folder} NAMELINK_SKIP)
  endif()

  # The file finds the prefix from its own place, because the prefix is chosen at installation.
  file(RELATIVE_PATH headers_from_libraries
       ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR}/apolune/${suffix})
  string(REGEX REPLACE "/$" "" headers_from_libraries ${headers_from_libraries})
  set(description ${PROJECT_BINARY_DIR}/apolune${suffix}${ending}.pc)
  configure_file(cmake/apolune.pc.in ${description} @ONLY)
  install(FILES ${description} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

foreach(version ${apolune_lua_versions})
  apolune_select_version(${version})
  apolune_install_command(apolune EXPORT Apolune)
  apolune_install_command(apolune-archive)
  apolune_install_command(apolune-jitserver)
  apolune_install_command(apolune-luac)
  apolune_install_command(apolune-dap)
  install(TARGETS apolune_static${suffix} EXPORT Apolune)
  apolune_install_library("" "")
  if(APOLUNE_CXX_LIBRARY)
    apolune_install_library(_cxx -c++)
  endif()
  apolune_install_lua_prefix()
endforeach()

# The drop-ins that are only links to others.
file(GLOB drop_ins ${PROJECT_BINARY_DIR}/compat/*)
foreach(drop_in ${drop_ins})
  if(IS_SYMLINK ${drop_in} AND NOT drop_in MATCHES "[.]so$")
    install(FILES ${drop_in} DESTINATION ${drop_in_folder})
  endif()
endforeach()

install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/apolune)
install(FILES docs/man/libapolune.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)

# The manual lies as it does in the sources, so that the links between its pages hold.
install(FILES README.md DESTINATION ${manual_folder})
install(DIRECTORY docs examples DESTINATION ${manual_folder} PATTERN man EXCLUDE)
install(FILES LICENSE DESTINATION ${manual_folder} RENAME copyright)

if(TARGET apolune-jitserver)
  install(FILES deploy/apolune-jitserver.service DESTINATION lib/systemd/system)
  install(FILES deploy/haproxy.cfg DESTINATION ${manual_folder}/examples)
endif()

install(EXPORT Apolune NAMESPACE Apolune:: FILE ApoluneConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(ApoluneConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ApoluneConfigVersion.cmake DESTINATION ${package_folder})
