// The two forms in which a profile is shown; docs/profiling.md describes them.
#pragma once

#include "vm/profile/profile.h"

// Writes the folded stacks to apolune-PID.folded, and the top list to standard error. A profile
// with no samples makes no file.
void profile_report(const Profile *profile);
