// A number that names this build. Archives, code-cache data and the compile server's messages hold
// bytecode, machine code and structs as they lie in memory, so only the build that wrote them may
// read them. Each carries this number, and a reader compares it with its own.
//
// It is a digest of src/, include/, the processor and the compiler's flags.
// cmake/build_identity.cmake writes its definition.
#pragma once

#include "base/attributes.h"

extern const uint64_t build_identity;
