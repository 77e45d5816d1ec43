# A folder that looks like an installation of PUC Lua, for the tools that look for one: LuaRocks,
# pkg-config, CMake's FindLua and `env`. It has only relative links to our files, and descriptions.

function(apolune_install_lua_prefix)
  set(name apolune/lua${lua_version})
  set(installed ${CMAKE_INSTALL_FULL_LIBDIR}/${name})
  # It is put together here, where its links lead nowhere.
  set(staged ${PROJECT_BINARY_DIR}/CMakeFiles/prefix${lua_version})
  file(REMOVE_RECURSE ${staged})
  file(MAKE_DIRECTORY ${staged}/bin ${staged}/lib/pkgconfig)

  # link_to(TARGET LINK...): the target is an installed path, and the links lie in the prefix.
  macro(link_to target)
    foreach(link ${ARGN})
      get_filename_component(folder ${installed}/${link} DIRECTORY)
      file(RELATIVE_PATH relative ${folder} ${target})
      file(CREATE_LINK ${relative} ${staged}/${link} SYMBOLIC)
    endforeach()
  endmacro()

  link_to(${CMAKE_INSTALL_FULL_BINDIR}/apolune${suffix} bin/lua bin/lua${lua_version})
  link_to(${CMAKE_INSTALL_FULL_BINDIR}/apolune-luac${suffix} bin/luac bin/luac${lua_version})
  # The whole folder is linked, since a version's headers find the common ones from where they lie.
  link_to(${CMAKE_INSTALL_FULL_INCLUDEDIR}/apolune/${suffix} include)
  link_to(${CMAKE_INSTALL_FULL_LIBDIR}/libapolune${suffix}.a lib/liblua.a lib/liblua${lua_version}.a)

  file(STRINGS ${header_folder}/lua.h release_line REGEX "define LUA_RELEASE ")
  string(REGEX MATCH "[0-9.]+" lua_release "${release_line}")
  string(REPLACE . "" digits ${lua_version})
  set(libraries lua)
  if(APOLUNE_CXX_LIBRARY)
    list(APPEND libraries lua-c++)
  endif()
  foreach(library ${libraries})
    string(REPLACE lua "" ending ${library})
    # A program that is linked here asks for libapolune by that name. So it can never find the system's
    # Lua instead, as it could if it asked for the drop-in.
    set(own libapolune${suffix}${ending}.so.0)
    set(drop_in liblua${lua_version}${ending}.so.0)
    link_to(${CMAKE_INSTALL_FULL_LIBDIR}/${own}
            lib/${own} lib/liblua${ending}.so lib/liblua${lua_version}${ending}.so)
    link_to(${CMAKE_INSTALL_FULL_LIBDIR}/apolune/${drop_in} lib/${drop_in})
    foreach(spelling "" ${lua_version} -${lua_version} ${digits})
      configure_file(cmake/lua.pc.in ${staged}/lib/pkgconfig/lua${spelling}${ending}.pc @ONLY)
    endforeach()
  endforeach()

  install(DIRECTORY ${staged}/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/${name})
endfunction()
