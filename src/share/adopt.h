// How a shared table or function gets into an isolate that has no path to it.
#pragma once

#include "heap/readers.h"
#include "heap/table.h"
#include "heap/zones.h"

// The isolate is reading, and something else holds `zone` meanwhile. The caller makes the value
// reachable before anything can collect. False out of memory.
static inline bool share_adopt(Isolate *isolate, Zone *zone) {
  isolate->globals = table_get_integer(isolate->registry.as.table, LUA_RIDX_GLOBALS);
  return reader_join(isolate) && heap_hold_owner(isolate, &zone->owner);
}
