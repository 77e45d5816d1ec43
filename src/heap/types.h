// Lookups through __index chains, cached in the types that they pass (see model/lookup_cache.h).
#pragma once

#include "heap/heap.h"

// What indexing finds for `key` in a value that has `metatable` and no such key itself. Returns
// TAG_UNRESOLVED if the chain reaches an __index that is not a table, or a blank, or is very long.
//
// Repeated lookups turn the tables of the chain into types, which changes their shapes.
Value type_lookup(Isolate *isolate, Table *metatable, Value key);

// The same for machine code, which has checked shapes that must stay as they are. When a table is
// due to become a type, it raises INTERRUPT_COLLECT, and that heap_step() makes it one and returns
// true. Either function may replace the lookup cache of `metatable`.
//
// One shape does change, and no value moves: if the only key of `metatable` is __index, it may
// become a forwarder, which has TABLE_IS_TYPE and looks like a dictionary. The helpers that call
// this declare that as CHANGES_FORWARDING.
Value type_lookup_keeping_shapes(Isolate *isolate, Table *metatable, Value key);
