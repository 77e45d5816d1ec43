# Every installed name is Apolune's own, so the system's Lua is never displaced. The drop-in library
# lies in a folder that the loader searches only when LD_LIBRARY_PATH says so.

include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Apolune)
set(manual_folder ${CMAKE_INSTALL_DATADIR}/doc/apolune)

install(TARGETS apolune apolune_shared apolune_static EXPORT Apolune)
install(TARGETS apolune-archive)
if(TARGET apolune_compat)
  install(TARGETS apolune_compat LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/apolune NAMELINK_SKIP)
else()
  install(DIRECTORY ${PROJECT_BINARY_DIR}/compat/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/apolune)
endif()
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/apolune)
install(FILES docs/man/apolune.1 docs/man/apolune-archive.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES docs/man/libapolune.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)

# The manual lies as it does in the sources, so that the links between its pages hold.
install(FILES README.md DESTINATION ${manual_folder})
install(DIRECTORY docs examples DESTINATION ${manual_folder} PATTERN man EXCLUDE)
install(FILES LICENSE DESTINATION ${manual_folder} RENAME copyright)

if(TARGET apolune-jitserver)
  install(TARGETS apolune-jitserver)
  install(FILES docs/man/apolune-jitserver.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES deploy/apolune-jitserver.service DESTINATION lib/systemd/system)
  install(FILES deploy/haproxy.cfg DESTINATION ${manual_folder}/examples)
endif()

install(EXPORT Apolune NAMESPACE Apolune:: FILE ApoluneConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(ApoluneConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ApoluneConfigVersion.cmake DESTINATION ${package_folder})

# The file finds the prefix from its own place, because the prefix is chosen at installation.
file(RELATIVE_PATH headers_from_libraries
     ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR}/apolune)
configure_file(cmake/apolune.pc.in apolune.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/apolune.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
