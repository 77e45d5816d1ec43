// Long strings whose bytes several heaps use at once, so that a message need not copy them.
//
// *External* bytes belong to an Owner, which frees them when its last count goes, on any thread.
// They never change, and a zero follows them. A heap refers to them by a view (string_views.h)
// whose holder has one count. Each such heap is charged for all of the owner's memory, as it would
// be for a copy.
//
// A long string has a page to itself. To *export* the string is to give that page an Owner, on
// which its heap has a count. The string stays where it is. When it dies, its heap releases that
// count in place of freeing the page. The heap goes on writing to the headers of the page and the
// string, and other heaps read only the bytes.
#pragma once

#include "heap/heap.h"

// Copying fewer bytes costs about as much as sharing them.
enum { LEAST_EXTERNAL_LENGTH = 4096 };

typedef struct ExternalBytes {
  Owner *owner;  // its `size_bytes` is all the memory that it keeps
  const char *bytes;
} ExternalBytes;

// Both are for a string of at least that length, and give the caller a count on the owner.

// Copies nothing. The owner is NULL out of memory, or if the bytes cannot outlive the string: they
// are a shared string's, or come from a host or its allocator, or have no zero after them.
ExternalBytes external_bytes_export(Isolate *isolate, String *string);

// The owner is NULL out of memory.
ExternalBytes external_bytes_copy(const String *string);

// A string of those bytes. Every byte of a heap with a host's allocator must come from there, so
// such a heap gets a copy. NULL out of memory.
String *external_string_new(Isolate *isolate, ExternalBytes external, size_t length) MUST_CHECK;
