// Whether the files are still what an archive was built from.
#pragma once

#include <limits.h>

#include "archive/archived_heap.h"

// The module's source, if the file at `path` has just that content. Otherwise `start` is NULL.
Bytes freshness_match_file(Archive *archive, const ModuleRecord *record, const char *path);

// The same for the file that `require` would find along `templates`, whose name it leaves in
// `path`.
Bytes freshness_of_module(Archive *archive, const ModuleRecord *record, const char *templates,
                          char path[static PATH_MAX]);

// Whether each search that the init modules made would, along these paths, end as it did then: in
// the same file with the same content, or in no Lua file.
bool freshness_of_heap(Archive *archive, const ArchivedHeap *heap, const char *source_templates,
                       const char *native_templates);
