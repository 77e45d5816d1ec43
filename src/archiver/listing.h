// The ways of naming the modules of an archive. Those that can fail have said why.
#pragma once

#include "archiver/build.h"

// Without a `path`, the module is found along LUA_PATH. The result lasts until the next addition.
Module *listing_add(Build *build, const char *name, const char *path);

void listing_add_init(Build *build, const char *name);

// `list` is what the errors of its modules call it, or NULL.
bool listing_add_list(Build *build, const char *path, const char *list) MUST_CHECK;

bool listing_add_folder(Build *build, const char *folder) MUST_CHECK;

// Appends the name of each module that `templates` can find and that starts with `prefix`, which
// ends in a dot. Each name has its zero byte.
void listing_expand_prefix(const char *templates, const char *prefix, ByteBuffer *names);

// Sorts the modules by name. Of those with one name it keeps the first listed.
void listing_sort(Build *build);

// The first `sorted_count` are in order. NULL if there is none.
Module *listing_find(const Build *build, size_t sorted_count, const char *name);
