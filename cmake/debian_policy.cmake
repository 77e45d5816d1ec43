# CPack runs this on the files that it is about to pack. It does what Debian's policy asks beyond an
# ordinary installation.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(main ${CPACK_TEMPORARY_DIRECTORY}/main/usr)
set(debug ${CPACK_TEMPORARY_DIRECTORY}/debug/usr)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

# Every package must have a changelog. Ours names the version, and leaves the history to git.
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
set(changelogs ${main}/share/doc/apolune/changelog ${debug}/share/doc/apolune-dbgsym/changelog)
foreach(changelog ${changelogs})
  file(WRITE ${changelog}
       "apolune (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
       "  * Apolune ${CPACK_PACKAGE_VERSION}. The repository's log lists its changes.\n\n"
       " -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
endforeach()
file(GLOB_RECURSE pages ${main}/share/man/*)
run(gzip -9 --no-name ${changelogs} ${pages})

# Symbols move to the debug package, into files that are named for each binary's build ID.
file(GLOB commands ${main}/bin/*)
file(GLOB_RECURSE libraries ${main}/*.so.0)
foreach(binary ${commands} ${libraries})
  if(IS_SYMLINK ${binary})
    continue()
  endif()
  run(${CMAKE_COMMAND} -E env LC_ALL=C ${CPACK_READELF_EXECUTABLE} --notes ${binary})
  if(NOT output MATCHES "Build ID: (..)([0-9a-f]+)")
    message(FATAL_ERROR "${binary} has no build ID")
  endif()
  set(folder ${debug}/lib/debug/.build-id/${CMAKE_MATCH_1})
  set(symbols ${folder}/${CMAKE_MATCH_2}.debug)
  file(MAKE_DIRECTORY ${folder})
  run(${CPACK_OBJCOPY_EXECUTABLE} --only-keep-debug --compress-debug-sections ${binary} ${symbols})
  run(chmod a-x ${symbols})
  run(${CPACK_OBJCOPY_EXECUTABLE} --strip-unneeded --remove-section=.comment
      --add-gnu-debuglink=${symbols} ${binary})
endforeach()
file(GLOB_RECURSE static_libraries ${main}/libapolune*.a)
foreach(library ${static_libraries})
  run(${CPACK_OBJCOPY_EXECUTABLE} --strip-debug ${library})
endforeach()

# The modes must not depend on the builder's umask.
run(chmod -R u=rwX,go=rX ${main} ${debug})
