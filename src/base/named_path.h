// A path that an option gives. In it "%p" stands for the process id, and "%v" for the version of
// Lua, so that several processes, or the libraries for both versions in one, can each have a file.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// False if the path and its zero need more than `room_bytes`.
bool named_path_expand(const char *pattern, char *path, size_t room_bytes);

bool named_path_has_process_id(const char *pattern);
