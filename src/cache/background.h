// A load that runs on a thread of its own while its input arrives. That thread takes every step
// but the commit. One thread at a time may call these for one load, and none sees an isolate.
#pragma once

#include "cache/load.h"

typedef struct apolune_Load BackgroundLoad;

// Copies `request`, which has no bytes yet, and what it points to. The load fails if its input or
// its parsing needs more than `limit_bytes`, unless that is 0. NULL out of memory.
BackgroundLoad *background_create(const CachedLoad *request, size_t limit_bytes);

// Copies a piece of the input. It starts the thread if there is none, and one may start.
void background_feed(BackgroundLoad *load, const char *bytes, size_t size_bytes, bool is_last);

// Whether background_finish() would not wait for the thread. After a syntax error that can be so
// before the input has ended.
bool background_is_ready(BackgroundLoad *load);

// Ends the input, waits, commits and frees the load. `refusal` is set as in a CachedLoad.
LoadResult background_finish(BackgroundLoad *load, const char **refusal);

// Frees the load, without waiting.
void background_cancel(BackgroundLoad *load);
