#include "heap/external_strings.h"

#include <stdlib.h>

#include "base/counters.h"
#include "heap/private.h"
#include "heap/string_views.h"
#include "heap/strings.h"

static_assert((int)LEAST_EXTERNAL_LENGTH > (int)LARGEST_CELL_BYTES, "each has a page to itself");

// The owner of a block from malloc(): an exported page, or a copy.
typedef struct BlockOwner {
  Owner owner;
  void *block;
} BlockOwner;

static void destroy(Owner *owner) {
  BlockOwner *whole = CONTAINER_OF(owner, BlockOwner, owner);
  free(whole->block);
  free(whole);
}

static Owner *own_block(void *block, size_t size_bytes) {
  BlockOwner *whole = malloc(sizeof *whole);
  if (!whole) return NULL;
  *whole = (BlockOwner){{.count = 1, .size_bytes = size_bytes, .destroy = destroy}, block};
  return &whole->owner;
}

static Owner *export_holder(const Heap *heap, const Object *holder) {
  if (holder->kind == KIND_STRING_EXTERNAL) {
    Owner *owner = ((const ExternalHolder *)holder)->owner;
    return owner_is_host_loan(owner) ? NULL : owner;
  }
  if (holder->marks & MARK_SHARED || heap_has_own_allocator(heap)) return NULL;
  Page *page = page_of(holder);
  assert(page->page_class == CLASS_LARGE);
  if (!page->exported) page->exported = own_block(page, page_size_bytes(page));
  return page->exported;
}

ExternalBytes external_bytes_export(Isolate *isolate, String *string) {
  const char *bytes = string_bytes(string);
  Owner *owner = bytes[string->length] ? NULL : export_holder(isolate->heap, string_holder(string));
  if (!owner) return (ExternalBytes){NULL, NULL};
  string_keep_zero(string);
  owner_retain(owner);
  counter_increment(COUNTER_STRINGS_EXPORTED);
  return (ExternalBytes){owner, bytes};
}

ExternalBytes external_bytes_copy(const String *string) {
  size_t size_bytes = string->length + 1;
  char *copy = malloc(size_bytes);
  Owner *owner = copy ? own_block(copy, size_bytes) : NULL;
  if (!owner) {
    free(copy);
    return (ExternalBytes){NULL, NULL};
  }
  copy[string->length] = '\0';
  return (ExternalBytes){owner, memcpy(copy, string_bytes(string), string->length)};
}

// A holder that is left without a view, or without an owner, is garbage like any other.
String *external_string_new(Isolate *isolate, ExternalBytes external, size_t length) {
  Heap *heap = isolate->heap;
  if (heap_has_own_allocator(heap)) return string_new(isolate, external.bytes, length);
  ExternalHolder *holder = heap_allocate(isolate, KIND_STRING_EXTERNAL, sizeof *holder);
  if (!holder || !system_adopt(heap, external.owner->size_bytes)) return NULL;
  heap_charge(heap, external.owner->size_bytes);
  owner_retain(holder->owner = external.owner);
  holder->object.marks = MARK_HAS_BLOCKS;
  return (String *)string_view_new(isolate, &holder->object, external.bytes, length);
}

void external_holder_release(Heap *heap, const ExternalHolder *holder) {
  heap->bytes -= holder->owner->size_bytes;
  system_disown(heap, holder->owner);
}
