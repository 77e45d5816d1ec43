// What all copies of an archived heap have in common, worked out once for the process: strings as
// atoms, the shapes of tables, and scripts. It lasts as long as the archive.
#pragma once

#include "archive/archive.h"
#include "archive/heap_format.h"

typedef struct ArchivedHeap {
  const HeapHeader *header;
  const StoredConstant *stored_constants;
  const HeapStep *searches;
  const HeapStep *externals;
  const HeapStep *changes;
  const char *text;
  bool is_resolved;  // so the image has its constants. Guarded by LOCK_ARCHIVES.
  HeapImage image;
  Payload constants[];
} ArchivedHeap;

// The heap without its constants, which is enough to learn whether it is stale. NULL out of memory
// or if the archive is damaged. The archive is of this build, and has a heap.
ArchivedHeap *archived_heap_of(Archive *archive);

// Completes the image, unless that has been done. False in the same cases.
bool archived_heap_resolve(Archive *archive, ArchivedHeap *heap) MUST_CHECK;

// The text of a Reference to a string, such as the name in a search.
static inline const char *archived_text(const ArchivedHeap *heap, Reference string) {
  return heap->text + heap->stored_constants[reference_index(string)].a;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `search` is the name of a new variable.
#define FOR_EACH_SEARCH(search, heap) \
  for (const HeapStep *search = (heap)->searches; search < (heap)->externals; search++)
// NOLINTEND(bugprone-macro-parentheses)
