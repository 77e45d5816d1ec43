// The address under which C code sees a short string.
//
// PUC Lua keeps one copy of each short string, and bindings rely on that. They compare names by
// address, and they keep a pointer for as long as some *equal* string is anchored, perhaps as a
// key. Here equal strings may be separate objects. So the first copy that is *exposed* to C stands
// for them all: the API gives out its bytes for any of them, and it lives while any of them does.
// A string that C never sees costs nothing.
#pragma once

#include "heap/heap.h"

String *string_expose_short(Isolate *isolate, String *string);

// The string whose bytes C is to see for this one. It never fails and never collects. Out of
// memory, and for a string in a shared table, it is the string itself.
static ALWAYS_INLINE String *string_expose(Isolate *isolate, String *string) {
  return string_is_short(string) ? string_expose_short(isolate, string) : string;
}
