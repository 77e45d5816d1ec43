// A digest of the sources of this build, for data that only the same build may read. The build
// system writes its definition.
#pragma once

#include "base/attributes.h"

extern const uint64_t build_identity;
