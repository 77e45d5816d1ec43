// A *block* is memory that an object owns apart from its cell: an array part, a dictionary, a
// stack. The collector does not trace blocks. Their owner frees them, and knows their size. This
// file has the fast paths.
//
// A block of up to LARGEST_BLOCK_BYTES follows a header, which leads to its page. Each page keeps
// its own free cells, so an empty one can be given back. Larger blocks come straight from the host.
//
// The page that blocks are being taken from stays first among the partial ones even when it is
// empty, because a table that grows frees each of its small blocks soon after taking it.
#pragma once

#include "heap/private.h"

enum { BLOCK_HEADER_BYTES = 8, LARGEST_BLOCK_BYTES = LARGEST_CELL_BYTES - BLOCK_HEADER_BYTES };

void *block_allocate_slow(Heap *heap, size_t size_bytes) MUST_CHECK;
void block_free_slow(Heap *heap, void *block, size_t size_bytes);

// Moves the first partial page of a class to the empty ones, if it is empty.
void blocks_file_first_page(Heap *heap, size_t page_class);

static ALWAYS_INLINE size_t block_class(size_t size_bytes) {
  return FIRST_BLOCK_CLASS + size_class_of(size_bytes + BLOCK_HEADER_BYTES);
}

// What the heap counts for a block that was asked for with this size.
size_t block_charged_bytes(const void *block, size_t size_bytes);

static ALWAYS_INLINE void block_charge(Heap *heap, size_t size_bytes) {
  heap_charge(heap, size_bytes);
  allocation_samples_note(heap, size_bytes);
}

static ALWAYS_INLINE void *block_take(Heap *heap, Page *page) {
  FreeCell *cell = page->free;
  page->free = cell->next;
  __builtin_prefetch(cell->next);
  unpoison(cell, page->cell_bytes);
  if (UNLIKELY(--page->free_count == 0)) page_make_unavailable(page);
  block_charge(heap, page->cell_bytes);
  return (char *)cell + BLOCK_HEADER_BYTES;
}

static ALWAYS_INLINE void *block_allocate(Heap *heap, size_t size_bytes) {
  Page *page =
      size_bytes <= LARGEST_BLOCK_BYTES ? heap->partial_pages[block_class(size_bytes)] : NULL;
  return LIKELY(page) ? block_take(heap, page) : block_allocate_slow(heap, size_bytes);
}

static ALWAYS_INLINE void block_give_back(Heap *heap, Page *page, FreeCell *cell) {
  cell->next = page->free;
  poison(cell + 1, page->cell_bytes - sizeof *cell);
  page->free = cell;
  page->free_count++;
  heap->bytes -= page->cell_bytes;
}

static ALWAYS_INLINE void block_free(Heap *heap, void *block, size_t size_bytes) {
  FreeCell *cell = (FreeCell *)((char *)block - BLOCK_HEADER_BYTES);
  if (LIKELY(size_bytes <= LARGEST_BLOCK_BYTES && cell->object.page_offset)) {
    Page *page = page_of(&cell->object);
    bool stays_on_list = page->free_count && (page->free_count + 1 < page->cell_count ||
                                              heap->partial_pages[page->page_class] == page);
    if (LIKELY(stays_on_list)) {
      block_give_back(heap, page, cell);
      return;
    }
  }
  block_free_slow(heap, block, size_bytes);
}
