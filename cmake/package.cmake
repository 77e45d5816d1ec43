# The Debian package with its debug package, and the source archive.

set(CPACK_PACKAGE_NAME apolune)
# Debian's format demands an address. The project has none, so this one is in a reserved domain.
set(CPACK_PACKAGE_CONTACT "The Apolune authors <apolune@example.org>")

set(CPACK_GENERATOR DEB)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_policy.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEB_COMPONENT_INSTALL ON)

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME apolune)
set(CPACK_DEBIAN_MAIN_DESCRIPTION
"Apolune runs Lua 5.4 and 5.5 programs and C modules unchanged. It can stand in
for Lua's commands and libraries, and leaves the system's Lua as it is.

This package has the commands, the libraries, their headers and the manual.")
set(CPACK_DEBIAN_MAIN_PACKAGE_SECTION interpreters)
set(CPACK_DEBIAN_MAIN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS "libedit2, libffi8, procps")  # procps has the unit's `kill`
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS "libcapstone4")  # for --dump=code
set(shlibs "")
foreach(version ${apolune_lua_versions})
  apolune_select_version(${version})
  string(APPEND shlibs "libapolune${suffix} 0 apolune (>= ${PROJECT_VERSION})\n")
  if(APOLUNE_CXX_LIBRARY)
    string(APPEND shlibs "libapolune${suffix}-c++ 0 apolune (>= ${PROJECT_VERSION})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT debian/shlibs CONTENT "${shlibs}")
file(CONFIGURE OUTPUT debian/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA
    ${PROJECT_BINARY_DIR}/debian/shlibs ${PROJECT_BINARY_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# debian_policy.cmake fills this one. The debug package that CPack can make by itself has wrong
# paths in its checksums, and no copyright file.
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/apolune-dbgsym RENAME copyright
        COMPONENT debug EXCLUDE_FROM_ALL)
set(CPACK_DEBIAN_DEBUG_PACKAGE_NAME apolune-dbgsym)
set(CPACK_DEBIAN_DEBUG_PACKAGE_SOURCE apolune)
set(CPACK_DEBIAN_DEBUG_DESCRIPTION
"This package has the debugging symbols of Apolune's commands and shared
libraries, where debuggers and profilers find them by build ID.")
set(CPACK_DEBIAN_DEBUG_PACKAGE_SECTION debug)
set(CPACK_DEBIAN_DEBUG_PACKAGE_DEPENDS "apolune (= ${PROJECT_VERSION})")

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME apolune-${PROJECT_VERSION})
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build[^/]*|[.]git)(/|$)")
include(CPack)
