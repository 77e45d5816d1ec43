// One load through the cache, in steps. The calling thread can take them all, or a background
// thread all but the last; any other thread may collect, flush, compile or load in between.
#pragma once

#include "cache/code_data.h"
#include "cache/merge.h"

// The caller sets the first three fields, and the rest to zero.
typedef struct CachedLoad {
  LoadInput input;
  CodeData data;  // `bytes` is NULL if none was offered
  bool uses_cache;

  const char *refusal;  // why the data was not used
  bool has_compiled;    // so `made` has a status
  LoadResult made;
  Script *found;
  bool found_top_level;
  ScriptMerge merge;
} CachedLoad;

// Optional steps for a load whose text has not all arrived, of which one may come first.
void cached_load_read_data_early(CachedLoad *load);
void cached_load_compile_stream(CachedLoad *load, SourceStream *stream);

// In this order. The last step ends the load, which keeps only its `refusal`.
void cached_load_look_up(CachedLoad *load);
void cached_load_compile(CachedLoad *load);
void cached_load_prepare(CachedLoad *load);
LoadResult cached_load_commit(CachedLoad *load);

// All four.
LoadResult cached_load_run(CachedLoad *load);

// Ends the load after any step.
void cached_load_abandon(CachedLoad *load);
