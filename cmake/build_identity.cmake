# cmake -DSETTINGS=FILE -DOUTPUT=FILE -P build_identity.cmake, from the top of the sources.
# Defines build_identity as a digest of the build's settings and of the name and text of each source.
file(SHA256 ${SETTINGS} identity)
file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} src/*.c src/*.h src/*.S include/*.h)
foreach(source ${sources})
  file(SHA256 ${source} digest)
  string(SHA256 identity "${identity}${source}${digest}")
endforeach()
string(SUBSTRING ${identity} 0 12 identity)
file(WRITE ${OUTPUT} "#include \"base/build_identity.h\"\n"
     "const uint64_t build_identity = BUILD_IDENTITY(LUA_VERSION_NUM, 0x${identity}U);\n")
