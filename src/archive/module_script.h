// Scripts from an archive, through the compilation cache and with no isolate. Each comes with a
// count for the caller, and is NULL out of memory.
#pragma once

#include "archive/archive.h"
#include "cache/code_data.h"

// For a part that archive_read_part() has checked, or an empty one.
static inline CodeData archived_code(Bytes code) {
  return (CodeData){code.size_bytes ? code.start : NULL, code.size_bytes, .is_archived = true};
}

// `code` may be empty.
Script *script_from_chunk(const char *chunk_name, Bytes chunk, Bytes code);

// Named after the file that it was archived from. Also NULL if the archive, which is of this build,
// lacks the module or is damaged.
Script *script_from_archive(Archive *archive, const char *name);
