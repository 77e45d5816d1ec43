// The files that `require` would read, found and read with no isolate, so on any thread.
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "archive/archive.h"

// Takes the first template from `*templates`, a `package.path`, and makes of it a file name for
// `module`. False when there are no more.
bool module_next_candidate(const char **templates, const char *module, char path[static PATH_MAX]);

// The first candidate that can be opened. False if there is none.
bool module_search(const char *templates, const char *module, char path[static PATH_MAX]);

// A descriptor, or -1. It does not wait for a pipe.
int module_open_file(const char *path);

// Whether it is a regular file with just these bytes. `status` is the file's from before the
// reading.
bool module_file_equals(int file, Bytes expected, struct stat *status);

// Appends a regular file to `content` and returns 0, or returns an errno.
int module_read_file(const char *path, ByteBuffer *content);

// What luaL_loadfile() would load of a file: all but a byte order mark and a first line with '#'.
Bytes module_chunk(Bytes file);
