// The forms in which a profile is shown; docs/profiling.md describes them.
#pragma once

#include <stdio.h>

#include "vm/profile/profile.h"

// Folded stacks, which flame graph tools read.
void profile_print_stacks(const Profile *profile, FILE *out);

// A heading, and lists of the functions and of the lines with the most weight.
void profile_print_summary(const Profile *profile, FILE *out);

// For --profile: writes the stacks to apolune-PID.folded, and the summary to standard error. A
// profile with no samples makes no file.
void profile_report(const Profile *profile);
