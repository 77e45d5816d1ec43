// The process-wide set of scripts, by their full text and chunk name. It holds every script weakly,
// and has a count on those loaded lately, so that a script outlives the isolate that loaded it,
// even if that was the last one.
#pragma once

#include "front/compile.h"

// The script that loading `input` would give, with a count for the caller; NULL if there is none.
Script *cache_find(const LoadInput *input);

// The same for the text that was last loaded under this chunk name.
Script *cache_find_latest(const char *name);

// Adds a complete script and returns NULL; or, if one like it is there, does as cache_find().
Script *cache_add(Script *script);

uint32_t cache_count(void);

// Lists the scripts for which script_is_notable(), each with a count for the caller, and returns
// how many there are.
uint32_t cache_list_notable(Script **scripts, uint32_t room);

// Notes that a script of the cache was just loaded, so that the cache keeps it for a while.
void cache_keep(Script *script);

// Counts a full collection in any isolate, and lets go of the scripts that have aged.
void cache_tick(void);

// Lets go of every script. Those that something else holds can still be found.
void cache_let_go(void);
