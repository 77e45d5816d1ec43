// What makes an archive a bundle: the program in front of it, and the modules that are not Lua's.
#pragma once

#include <limits.h>

#include "archiver/build.h"

// Reads this program into the front of the bundle. If that fails, it has said why.
bool bundling_start(Build *build) MUST_CHECK;

// Makes the front describe the finished archive.
void bundling_complete_front(Build *build, Bytes archive);

// Whether every bundle has the module with no file: a standard library, or one of Apolune's.
bool bundling_is_built_in(const char *module);

// Finds the shared object that `require` would open the module from, along LUA_CPATH.
bool bundling_find_library(const Build *build, const char *module, char path[static PATH_MAX]);
