// Storing a short string once, though a program makes it again and again over a long time.
//
// The cache of recent strings forgets, so a program that keeps many records with the same few
// thousand names would keep a copy in each. A table of all strings would prevent that, but costs
// time and memory in every program. So the collector enters the strings that *last*, which are
// those that become old, and at first only a sample of them, chosen by hash. If the sample shows
// that copies take much of the heap, the table becomes *complete*, and new strings are looked for
// in it. It goes back to a sample when those searches seldom succeed.
//
// Nothing moves, so the copies that were made before then stay until they die.
#pragma once

#include "heap/private.h"
#include "model/short_text.h"

void lasting_strings_add(Heap *heap, String *string, bool was_young);

// For a string that becomes old, or that a major collection has reached.
static ALWAYS_INLINE void lasting_strings_meet(Heap *heap, String *string, bool was_young) {
  if (UNLIKELY(string->hash > heap->lasting_strings.hash_floor))
    lasting_strings_add(heap, string, was_young);
}

// The string with that text, or NULL. The table is complete.
String *lasting_strings_find(Heap *heap, const ShortText *text, size_t length, uint32_t hash);

// Whether the table should become complete, which takes a major collection.
bool lasting_strings_need_major(const Heap *heap);

// Empties the table for marking to fill anew. So it never has a string that the sweep frees.
void lasting_strings_begin_major(Heap *heap);

void lasting_strings_clear(Heap *heap);
