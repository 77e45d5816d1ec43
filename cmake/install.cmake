# Every installed name is Apolune's own, so the system's Lua is never displaced. The drop-in library
# lies in a folder that the loader searches only when LD_LIBRARY_PATH says so.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Apolune)

install(TARGETS apolune apolune_shared apolune_static EXPORT Apolune)
install(TARGETS apolune-archive)
install(TARGETS apolune_compat LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/apolune NAMELINK_SKIP)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/apolune)
install(FILES docs/man/apolune.1 docs/man/apolune-archive.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES docs/man/libapolune.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/apolune RENAME copyright)

install(EXPORT Apolune NAMESPACE Apolune:: FILE ApoluneConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(ApoluneConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ApoluneConfigVersion.cmake DESTINATION ${package_folder})

# The file finds the prefix from its own place, because the prefix is chosen at installation.
file(RELATIVE_PATH headers_from_libraries
     ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR}/apolune)
configure_file(cmake/apolune.pc.in apolune.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/apolune.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_PACKAGE_NAME apolune)
  set(CPACK_PACKAGE_CONTACT "The Apolune authors")
  set(CPACK_PACKAGE_DESCRIPTION "A replacement for the lua5.4 command and for liblua5.4.so.0.")
  set(CPACK_STRIP_FILES ON)

  set(CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION interpreters)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libedit2)

  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_PACKAGE_FILE_NAME apolune-${PROJECT_VERSION})
  set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build[^/]*|[.]git)(/|$)")
  include(CPack)
endif()
