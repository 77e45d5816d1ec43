// The slow paths of blocks: those that need a new page or empty an old one, and those that go
// straight to the host. blocks.h says what a block is.
#include "heap/blocks.h"

// A heap this small would waste most of a page for each size of block, so its blocks come from the
// host one by one, with a page offset of zero.
enum { PAGELESS_FOOTPRINT_BYTES = 32 << 10 };

void *block_allocate_slow(Heap *heap, size_t size_bytes) {
  if (refusal_stress_is_on(heap) && refusal_stress_refuses(heap)) return NULL;
  if (size_bytes > LARGEST_BLOCK_BYTES) {
    void *block = system_advise_huge_pages(heap, system_allocate(heap, size_bytes), size_bytes);
    if (block) block_charge(heap, size_bytes);
    return block;
  }
  // Under stress too, where a sanitizer can then watch each block.
  if (heap->footprint_bytes < PAGELESS_FOOTPRINT_BYTES || heap->is_stressed ||
      refusal_stress_is_on(heap)) {
    Object *header = system_allocate(heap, BLOCK_HEADER_BYTES + size_bytes);
    if (!header) return NULL;
    *header = (Object){.page_offset = 0};
    block_charge(heap, BLOCK_HEADER_BYTES + size_bytes);
    return (char *)header + BLOCK_HEADER_BYTES;
  }
  Page *page = page_obtain(heap, block_class(size_bytes));
  if (!page) return NULL;
  page_make_available(&heap->partial_pages[page->page_class], page);
  return block_take(heap, page);
}

void blocks_file_first_page(Heap *heap, size_t page_class) {
  Page *page = heap->partial_pages[page_class];
  if (!page || page->free_count < page->cell_count) return;
  page_make_unavailable(page);
  page_make_available(&heap->empty_pages[page_class], page);
}

void block_free_slow(Heap *heap, void *block, size_t size_bytes) {
  if (size_bytes > LARGEST_BLOCK_BYTES) {
    heap->bytes -= size_bytes;
    system_free(heap, block, size_bytes);
    return;
  }
  FreeCell *cell = (FreeCell *)((char *)block - BLOCK_HEADER_BYTES);
  if (!cell->object.page_offset) {
    heap->bytes -= BLOCK_HEADER_BYTES + size_bytes;
    system_free(heap, cell, BLOCK_HEADER_BYTES + size_bytes);
    return;
  }
  Page *page = page_of(&cell->object);
  if (page->available_link) page_make_unavailable(page);
  block_give_back(heap, page, cell);
  blocks_file_first_page(heap, page->page_class);
  Page **lists = page->free_count == page->cell_count ? heap->empty_pages : heap->partial_pages;
  page_make_available(&lists[page->page_class], page);
}

size_t block_charged_bytes(const void *block, size_t size_bytes) {
  if (!block) return 0;
  if (size_bytes > LARGEST_BLOCK_BYTES) return size_bytes;
  const Object *header = (const Object *)((const char *)block - BLOCK_HEADER_BYTES);
  return header->page_offset ? page_of(header)->cell_bytes : BLOCK_HEADER_BYTES + size_bytes;
}

void *heap_block_allocate(Isolate *isolate, size_t size_bytes) {
  return block_allocate(isolate->heap, size_bytes);
}

void heap_block_free(Isolate *isolate, void *block, size_t size_bytes) {
  if (block) block_free(isolate->heap, block, size_bytes);
}

void *heap_block_resize(Isolate *isolate, void *block, size_t old_size_bytes,
                        size_t new_size_bytes) {
  Heap *heap = isolate->heap;
  if (MINIMUM(old_size_bytes, new_size_bytes) > LARGEST_BLOCK_BYTES) {
    void *moved = system_resize(heap, block, old_size_bytes, new_size_bytes);
    if (!moved) return NULL;
    system_advise_huge_pages(heap, moved, new_size_bytes);
    heap->bytes -= old_size_bytes;
    block_charge(heap, new_size_bytes);
    return moved;
  }
  void *moved = heap_block_allocate(isolate, new_size_bytes);
  if (!moved || !block) return moved;
  memcpy(moved, block, MINIMUM(old_size_bytes, new_size_bytes));
  heap_block_free(isolate, block, old_size_bytes);
  return moved;
}
