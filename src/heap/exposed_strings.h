// The address under which C code sees a short string.
//
// PUC Lua keeps one copy of each short string, and bindings rely on that. They compare names by
// address, and they keep a pointer for as long as some *equal* string is anchored, perhaps as a
// key. Here equal strings may be separate objects. So the first copy that is *exposed* to C stands
// for them all: the API gives out its bytes for any of them, and it lives while any of them does.
// A string that C never sees costs nothing.
#pragma once

#include "heap/heap.h"

String *string_expose_slowly(Isolate *isolate, String *string);

// The string whose bytes C is to see for this flat one. It never fails and never collects. Out of
// memory, and for a string in a shared table, it is the string itself.
static ALWAYS_INLINE String *string_expose(Isolate *isolate, String *string) {
  assert(!string_is_view(string));
  bool stands_for_itself =
      string->object.rare_marks & RARE_MARK_EXPOSED || !string_is_short(string);
  return stands_for_itself ? string : string_expose_slowly(isolate, string);
}
