// Pages, and the slow path of allocating an object.
//
// The heap takes memory from its host a *page* at a time. A page is not the system's: it is a
// header and a run of equal *cells*, of one *size class*, and it may be as small as one cell. To
// allocate, the isolate takes all the free cells of a page as a list, and pops them with no further
// help. That page is then *young*, and the next minor collection sweeps it.
#include "heap/blocks.h"

// Sizes grow slowly, so that the unused end of a class's newest page is a small part of the class.
enum { FIRST_PAGE_BYTES = 512, PAGE_DOUBLINGS = 5, PAGES_PER_DOUBLING = 4 };
enum { LEAST_PAGES_IN_NURSERY = 8 };
static_assert(FIRST_PAGE_BYTES << PAGE_DOUBLINGS <= CELL_UNIT_BYTES << PAGE_OFFSET_BITS,
              "an object can say where in its page it is");

static size_t class_cell_bytes(size_t page_class) {
  size_t size_class = page_class % SIZE_CLASS_COUNT;
  if (size_class < SMALL_CLASS_COUNT) return (size_class + 1) * CELL_UNIT_BYTES;
  size_t step = size_class - SMALL_CLASS_COUNT;
  return (5 + step % 4) << (6 + step / 4);
}

static size_t page_header_bytes(size_t cell_count) {
  return ROUND_UP(sizeof(Page) + ROUND_UP(cell_count, 64) / 8, CELL_UNIT_BYTES);
}

static Page *page_new(Heap *heap, size_t page_class, size_t cell_bytes, size_t cell_count) {
  size_t header_bytes = page_header_bytes(cell_count);
  Page *page = system_allocate(heap, header_bytes + cell_count * cell_bytes);
  if (!page) return NULL;
  *page = (Page){.cell_bytes = cell_bytes,
                 .cell_count = (uint16_t)cell_count,
                 .free_count = (uint16_t)cell_count,
                 .page_class = (uint8_t)page_class,
                 .header_bytes = (uint8_t)header_bytes};
#ifndef NDEBUG
  page->isolate = heap->isolate;
#endif
  for (size_t left = cell_count, word = 0; left; left -= MINIMUM(left, 64)) {
    page->unsettled[word++] = ~(uint64_t)0 >> (64 - MINIMUM(left, 64));
  }
  FreeCell **tail = &page->free;
  for (size_t i = 0, offset = header_bytes; i < cell_count; i++, offset += cell_bytes) {
    FreeCell *cell = *tail = (FreeCell *)((char *)page + offset);
    cell->object = (Object){.kind = KIND_FREE, .page_offset = offset / CELL_UNIT_BYTES};
    tail = &cell->next;
  }
  *tail = NULL;
  if (page_class < FIRST_BLOCK_CLASS || page_class == CLASS_LARGE) {
    page->sweep_parity = heap->sweep_parity;
    page->next = heap->pages;
    page->link = &heap->pages;
    if (page->next) page->next->link = &page->next;
    heap->pages = page;
  }
  return page;
}

void page_release(Heap *heap, Page *page) {
  if (page->link) {
    *page->link = page->next;
    if (page->next) page->next->link = page->link;
  }
  page_unpoison(page);
  if (page->page_class == CLASS_LARGE && page->exported) return system_disown(heap, page->exported);
  system_free(heap, page, page_size_bytes(page));
}

Page *page_obtain(Heap *heap, size_t page_class) {
  Page *page = heap->partial_pages[page_class];
  if (!page) page = heap->empty_pages[page_class];
  if (page) {
    page_make_unavailable(page);
    return page;
  }
  // A step is asked for only between pages, so stress keeps them small.
  size_t doublings = heap->is_stressed ? 0 : heap->pages_made[page_class] / PAGES_PER_DOUBLING;
  size_t page_bytes = (size_t)FIRST_PAGE_BYTES << doublings;
  // A class that has made many pages may have given most of them back. And finalizers may make
  // the nursery much smaller than the spare, while each collection sweeps whole pages.
  size_t spare_bytes = heap->has_finalizer_pace ? 0 : heap->spare_bytes;
  size_t most_bytes = MAXIMUM(heap->bytes / 2, spare_bytes) / LEAST_PAGES_IN_NURSERY;
  while (page_bytes > MAXIMUM(most_bytes, FIRST_PAGE_BYTES)) page_bytes /= 2;
  size_t cell_bytes = class_cell_bytes(page_class);
  size_t cell_count = (page_bytes - page_header_bytes(page_bytes / cell_bytes)) / cell_bytes;
  // A small state has just one object in most of the larger classes.
  if (cell_count == 2 && heap->pages_made[page_class] == 0) cell_count = 1;
  if (heap->pages_made[page_class] < PAGE_DOUBLINGS * PAGES_PER_DOUBLING)
    heap->pages_made[page_class]++;
  // Where allocations are refused at random, each takes a page, and so comes by the slow path.
  if (cell_count > 1 && !refusal_stress_is_on(heap))
    page = page_new(heap, page_class, cell_bytes, cell_count);
  // A host that refuses a whole page may still have room for this one cell.
  return page ? page : page_new(heap, page_class, cell_bytes, 1);
}

void pages_release_empty(Heap *heap, size_t most_bytes) {
  size_t least_footprint = heap->footprint_bytes - MINIMUM(heap->footprint_bytes, most_bytes);
  for (size_t page_class = 0; page_class < PAGE_CLASS_COUNT; page_class++) {
    if (page_class >= FIRST_BLOCK_CLASS) blocks_file_first_page(heap, page_class);
    for (Page *page; (page = heap->empty_pages[page_class]);) {
      if (heap->footprint_bytes <= least_footprint) return;
      page_make_unavailable(page);
      page_release(heap, page);
    }
  }
}

static FreeCell *take_free_cells(Heap *heap, Page *page) {
  FreeCell *cells = page->free;
  page_unpoison(page);
  heap_charge(heap, page->free_count * page->cell_bytes);
  page->free = NULL;
  page->free_count = 0;
  if (!page->is_young) {
    page->is_young = true;
    page->next_young = heap->young_pages;
    heap->young_pages = page;
  }
  return cells;
}

static FreeCell **free_list(Heap *heap, size_t size_class) {
  bool is_fast = size_class < SMALL_CLASS_COUNT && !heap->allocation_samples.is_on;
  return is_fast ? &heap->isolate->free_cells[size_class] : &heap->slow_cells[size_class];
}

void *heap_allocate_slow(Isolate *isolate, uint8_t kind, size_t size_bytes) {
  Heap *heap = isolate->heap;
  FreeCell *cell;
  if (refusal_stress_is_on(heap) && refusal_stress_refuses(heap)) return NULL;
  if (size_bytes > LARGEST_CELL_BYTES) {
    Page *page = size_bytes < PTRDIFF_MAX / 2 ? page_new(heap, CLASS_LARGE, size_bytes, 1) : NULL;
    if (!page) return NULL;
    if (kind == KIND_STRING || kind == KIND_STRING_BUFFER)
      system_advise_huge_pages(heap, page, size_bytes);
    cell = take_free_cells(heap, page);
  } else {
    size_t size_class = size_class_of(size_bytes);
    FreeCell **list = free_list(heap, size_class);
    cell = *list;
    if (!cell) {
      Page *page = page_obtain(heap, size_class);
      if (!page) return NULL;
      cell = take_free_cells(heap, page);
    }
    *list = cell->next;
  }
  cell->object.kind = kind;
  cell->object.marks = 0;
  allocation_samples_note(heap, ROUND_UP(size_bytes, CELL_UNIT_BYTES));
  return cell;
}

// Their pages are young, so the next sweep finds these cells again.
void pages_drop_free_cells(Heap *heap) {
  if (UNLIKELY(heap->usage.is_kept)) usage_drop_free_cells(heap);
  memset(heap->isolate->free_cells, 0, sizeof heap->isolate->free_cells);
  memset(heap->slow_cells, 0, sizeof heap->slow_cells);
}

size_t pages_free_cell_bytes(const Heap *heap) {
  size_t bytes = 0;
  for (size_t size_class = 0; size_class < SIZE_CLASS_COUNT; size_class++) {
    const FreeCell *cell = *free_list((Heap *)heap, size_class);
    size_t count = 0;
    for (; cell; cell = cell->next) count++;
    bytes += count * class_cell_bytes(size_class);
  }
  return bytes;
}

static ALWAYS_INLINE void visit_marked(Heap *heap, uint8_t marks, uint8_t rare_marks,
                                       Visit *visit) {
  for (Page *page = heap->pages; page; page = page->next) {
    for (size_t i = 0; i < page->cell_count; i++) {
      Object *object = page_cell(page, i);
      if (object->marks & marks || object->rare_marks & rare_marks) visit(heap, object);
    }
  }
}

void pages_visit(Heap *heap, uint8_t marks, Visit *visit) { visit_marked(heap, marks, 0, visit); }

void pages_visit_rare(Heap *heap, uint8_t rare_marks, Visit *visit) {
  visit_marked(heap, 0, rare_marks, visit);
}
