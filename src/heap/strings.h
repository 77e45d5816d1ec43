// Making an isolate's strings. Each function returns NULL out of memory. model/string.h has the
// layout.
#pragma once

#include "heap/heap.h"

// A short string may come back as an atom, or as an equal string made lately.
String *string_new(Isolate *isolate, const char *bytes, size_t length) MUST_CHECK;

// The same for a C string, remembering its address so that a literal is found again quickly.
String *string_from_c(Isolate *isolate, const char *text) MUST_CHECK;

// A string longer than SHORT_STRING_LENGTH, terminated, whose bytes the caller fills in.
String *string_new_long(Isolate *isolate, size_t length) MUST_CHECK;

String *string_from_number(Isolate *isolate, Value number) MUST_CHECK;

// The bytes from offset `start` up to `end`, which may be all of them or none.
String *string_slice(Isolate *isolate, String *string, size_t start, size_t end) MUST_CHECK;

// Joins strings and numbers. Also NULL if the result's length would overflow.
String *string_concat(Isolate *isolate, const Value *parts, int count) MUST_CHECK;

// One address for all live short strings of equal content, for lua_topointer(). Never fails.
const void *string_identity(Isolate *isolate, String *string);
