// The temporary file that becomes an archive when it is renamed. Until then it is removed however
// the process ends: by exit(), or by any signal that can be caught. A process has one at a time.
#pragma once

#include <stdbool.h>

// Creates OUTPUT.XXXXXX and returns its descriptor, or -1 with `errno` set.
int draft_file_create(const char *output);

// False with `errno` set. A relative `output` means what it did when the draft was created.
bool draft_file_rename(const char *output);
