// A number that names this build. Archives, code-cache data and the compile server's messages hold
// bytecode, machine code and structs as they lie in memory, so only the build that wrote them may
// read them. Each carries this number, and a reader compares it with its own.
//
// Its top 16 bits are the version of Lua, so that a reader can say when that is the difference. The
// rest is a digest of src/, include/, the processor and the compiler's flags.
// cmake/build_identity.cmake writes its definition.
#pragma once

#include "base/attributes.h"
#include "base/dialect.h"

enum { BUILD_DIGEST_BITS = 48 };

#define BUILD_IDENTITY(lua_version, digest) \
  ((uint64_t)(lua_version) << BUILD_DIGEST_BITS | (digest))

extern const uint64_t build_identity;

// If `identity` is that of a build for another version of Lua, a static string that says so.
// Otherwise NULL.
static inline const char *build_version_fault(uint64_t identity) {
  uint64_t lua_version = identity >> BUILD_DIGEST_BITS;
  if (lua_version == LUA_VERSION_NUM) return NULL;
#define AS_CASE(number, name) \
  case number: return "made for Lua " name ", not for Lua " DIALECT_NAME;
  switch (lua_version) {
    DIALECT_VERSIONS(AS_CASE)
    default: return NULL;
  }
#undef AS_CASE
}
