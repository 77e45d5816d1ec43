// Where a breakpoint belongs. The agent asks this of the scripts that a program loads, and the
// adapter of files that have not been loaded yet.
#pragma once

#include <limits.h>

#include "model/script.h"

// Gives the real path of the file that a script was loaded from. False if it has none.
bool script_find_file(const Script *script, char path[static PATH_MAX]);

// The first line from `line` on that has code, or 0. It compiles the functions that it looks in, so
// the caller holds the script.
int32_t script_next_line_with_code(Script *script, int32_t line);

// Whether a function has been compiled, and has an instruction there at which it can stop.
bool function_has_line(const FunctionInfo *info, int32_t line);

// Whether a chunk whose file cannot be found, as when it comes from an archive, may have been made
// of the file at `path`. A relative name need only be the end of that path.
bool chunk_name_suggests(const char *chunk_name, const char *path);
