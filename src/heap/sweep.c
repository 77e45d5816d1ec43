// Sweeping frees the objects that marking did not reach, and ages those that it did. It goes page
// by page, and threads each page's free cells into a list, in the order of their addresses. After a
// minor collection it visits only young pages, and in them only the cells that are free or young.
#include "heap/collector.h"
#include "heap/host_strings.h"
#include "heap/lasting_strings.h"
#include "heap/references.h"
#include "heap/storage.h"

// A page with a smaller share of its cells free is not worth a trip to the slow path.
enum { LEAST_FREE_SHARE = 16 };

// Sweeping a byte costs about this much less than marking one.
enum { SWEEP_DISCOUNT = 8 };

enum { POISON = 0xdb };

// The only userdata with anything to release is a handle whose finalizer has not run; see
// share/identity.h.
static void release_handle(Userdata *handle) {
  Owner *owner = *(Owner **)userdata_bytes(handle);
  if (owner) owner_release(owner);
}

void object_release_blocks(Heap *heap, Object *object) {
  if (LIKELY(object->kind == KIND_TABLE)) {
    table_release_storage(heap, (Table *)object);
    return;
  }
  if (object->kind == KIND_STRING_VIEW) return string_view_release_copy(heap, (StringView *)object);
  if (object->kind == KIND_STRING_EXTERNAL)
    return external_holder_release(heap, (ExternalHolder *)object);
  if (DIALECT_HAS_HOST_STRINGS && object->kind == KIND_STRING)
    return host_copy_release(heap, (String *)object);
  if (object->kind == KIND_USERDATA) return release_handle((Userdata *)object);
  lua_State *L = &((Thread *)object)->state;
  if (L->isolate->current_thread == L) L->isolate->current_thread = NULL;
  *L->thread_link = L->next_thread;
  if (L->next_thread) L->next_thread->thread_link = L->thread_link;
  if (L->stack) {
    block_free(heap, L->stack,
               stack_allocated_slots((size_t)(L->stack_limit - L->stack)) * sizeof(Value));
  }
  heap_block_free(heap->isolate, L->to_close, L->to_close_capacity * sizeof *L->to_close);
  heap_block_free(heap->isolate, L->continuations, L->continuation_capacity * sizeof(Continuation));
}

static size_t thread_blocks_bytes(const lua_State *L) {
  size_t slot_count = stack_allocated_slots((size_t)(L->stack_limit - L->stack));
  return block_charged_bytes(L->stack, slot_count * sizeof(Value)) +
         block_charged_bytes(L->to_close, L->to_close_capacity * sizeof *L->to_close) +
         block_charged_bytes(L->continuations, L->continuation_capacity * sizeof(Continuation));
}

// It counts what object_release_blocks() gives back.
size_t object_charged_bytes(const Object *object) {
  size_t bytes = page_of(object)->cell_bytes;
  switch (object->kind) {
    case KIND_TABLE: return bytes + table_storage_bytes((const Table *)object);
    case KIND_THREAD: return bytes + thread_blocks_bytes(&((const Thread *)object)->state);
    case KIND_STRING_EXTERNAL: return bytes + ((const ExternalHolder *)object)->owner->size_bytes;
    case KIND_STRING: {
      const String *string = (const String *)object;
      return bytes + (string_is_copy_of_host_bytes(string) ? host_copy_lent_bytes(string) : 0);
    }
    case KIND_STRING_VIEW: {
      const StringView *view = (const StringView *)object;
      if (view->copy && view->is_copy_overdrawn) return bytes + view->length + 1;
      return bytes + block_charged_bytes(view->copy, view->length + 1);
    }
    default: return bytes;
  }
}

void object_make_old(Heap *heap, Object *object) {
  if (!(object->marks & MARK_OLD)) {
    Page *page = page_of(object);
    uint32_t index =
        (uint32_t)((char *)object - (char *)page_cell(page, 0)) / (uint32_t)page->cell_bytes;
    page->unsettled[index / 64] &= ~((uint64_t)1 << index % 64);
    object->marks = (object->marks & ~MARK_AGED) | MARK_OLD;
  }
  if (heap->phase == PHASE_MARKING) object->marks |= MARK_REACHED;
}

static COLD void poison_free_cells(const Page *page) {
  page_unpoison(page);
  for (FreeCell *cell = page->free; cell; cell = cell->next) {
    memset(cell + 1, POISON, page->cell_bytes - sizeof *cell);
    poison(cell + 1, page->cell_bytes - sizeof *cell);
  }
}

// Files a swept page, which is on no list of available ones, by how much of it is free.
static void file_page(Heap *heap, Page *page, size_t free_count) {
  heap->bytes -= (free_count - page->free_count) * page->cell_bytes;
  page->free_count = (uint16_t)free_count;
  if (page->page_class == CLASS_LARGE) {
    if (free_count) page_release(heap, page);
    return;
  }
  if (CAN_POISON || UNLIKELY(heap->is_stressed)) poison_free_cells(page);
  if (free_count == page->cell_count) {
    page_make_available(&heap->empty_pages[page->page_class], page);
  } else if (free_count * LEAST_FREE_SHARE >= page->cell_count) {
    page_make_available(&heap->partial_pages[page->page_class], page);
  }
}

// The marks of live and dead cells follow no pattern, so the processor does not get far ahead of
// the sweep by itself. Prefetching an address that is outside any page does no harm.
enum { SWEEP_AHEAD_BYTES = 1024 };

static ALWAYS_INLINE void prefetch_ahead(const Object *object) {
  __builtin_prefetch((void *)((uintptr_t)object + SWEEP_AHEAD_BYTES), 1);
}

// The part of a page that prefetch_ahead() will not cover.
static void prefetch_page(const Page *page) {
  for (size_t offset = 0; page && offset < SWEEP_AHEAD_BYTES; offset += CACHE_LINE_BYTES) {
    __builtin_prefetch((void *)((uintptr_t)page + offset), 1);
  }
}

static ALWAYS_INLINE FreeCell **free_cell(FreeCell **tail, Object *object) {
  object->kind = KIND_FREE;
  object->marks = 0;
  *tail = (FreeCell *)object;
  return &((FreeCell *)object)->next;
}

static void sweep_young_page(Heap *heap, Page *page, Survivors *survivors) {
  FreeCell **tail = &page->free;
  size_t free_count = 0, aged_count = 0, promoted_count = 0, cell_bytes = page->cell_bytes;
  for (size_t word = 0; word * 64 < page->cell_count; word++) {
    char *first = (char *)page_cell(page, word * 64);
    uint64_t unsettled = page->unsettled[word];
    for (uint64_t left = unsettled; left; left &= left - 1) {
      Object *object = (Object *)(first + (size_t)__builtin_ctzll(left) * cell_bytes);
      prefetch_ahead(object);
      uint8_t marks = object->marks;
      if (UNLIKELY(marks & (MARK_REACHED | MARK_HAS_BLOCKS))) {
        if (!(marks & MARK_REACHED)) {
          object_release_blocks(heap, object);
        } else if (marks & MARK_AGED) {
          object->marks = marks ^ (MARK_REACHED | MARK_AGED | MARK_OLD);
          unsettled ^= left & -left;
          promoted_count++;
          if (object->kind == KIND_STRING) lasting_strings_meet(heap, (String *)object, true);
          continue;
        } else {
          object->marks = marks ^ (MARK_REACHED | MARK_AGED);
          aged_count++;
          continue;
        }
      }
      tail = free_cell(tail, object);
      free_count++;
    }
    page->unsettled[word] = unsettled;
  }
  *tail = NULL;
  survivors->aged_count += aged_count;
  survivors->promoted_count += promoted_count;
  page->is_young = aged_count != 0;
  if (page->is_young) {
    page->next_young = heap->young_pages;
    heap->young_pages = page;
  }
  if (page->available_link) page_make_unavailable(page);
  file_page(heap, page, free_count);
}

Survivors sweep_young(Heap *heap) {
  Survivors survivors = {0};
  pages_drop_free_cells(heap);
  // Pages that stayed empty for a whole nursery are not needed at this rate of allocation. Giving
  // back all that a major collection has emptied would make a long pause.
  pages_release_empty(heap, 2 * heap->nursery_bytes);
  Page *page = heap->young_pages;
  heap->young_pages = NULL;
  for (Page *next; page; page = next) {
    next = page->next_young;
    prefetch_page(next);
    sweep_young_page(heap, page, &survivors);
  }
  return survivors;
}

// Whatever a major collection reaches is old.
static void sweep_whole_page(Heap *heap, Page *page) {
  FreeCell **tail = &page->free;
  size_t free_count = 0, cell_bytes = page->cell_bytes, cell_count = page->cell_count;
  char *cell = (char *)page_cell(page, 0);
  for (size_t first = 0; first < cell_count; first += 64) {
    uint64_t unsettled = 0;
    for (size_t i = 0, count = MINIMUM(cell_count - first, 64); i < count; i++) {
      Object *object = (Object *)cell;
      cell += cell_bytes;
      prefetch_ahead(object);
      if (object->marks & MARK_REACHED) {
        object->marks &= ~(MARK_REACHED | MARK_AGED);
        continue;
      }
      if (object->marks & MARK_HAS_BLOCKS) object_release_blocks(heap, object);
      tail = free_cell(tail, object);
      unsettled |= (uint64_t)1 << i;
      free_count++;
    }
    page->unsettled[first / 64] = unsettled;
  }
  *tail = NULL;
  page->is_young = false;
  page->sweep_parity = heap->sweep_parity;
  page->available_link = NULL;
  heap->work_bytes += cell_count * MINIMUM(cell_bytes, SMALL_OBJECT_BYTES) / SWEEP_DISCOUNT;
  file_page(heap, page, free_count);
}

// A new object has no marks, so it must not be born in a page that is yet to be swept. New pages
// go in front of the sweep, and the others become available as it passes them.
void sweep_begin(Heap *heap) {
  pages_drop_free_cells(heap);
  memset(heap->partial_pages, 0, FIRST_BLOCK_CLASS * sizeof(Page *));
  memset(heap->empty_pages, 0, FIRST_BLOCK_CLASS * sizeof(Page *));
  heap->young_pages = NULL;
  heap->next_to_sweep = heap->pages;
  heap->sweep_parity = !heap->sweep_parity;
}

bool heap_has_condemned(lua_State *thread) {
  const Object *object = &thread_of(thread)->object;
  return page_of(object)->sweep_parity != thread->isolate->heap->sweep_parity &&
         !(object->marks & MARK_REACHED);
}

bool sweep_some(Heap *heap, size_t budget_bytes) {
  while (heap->next_to_sweep && heap->work_bytes < budget_bytes) {
    Page *page = heap->next_to_sweep;
    heap->next_to_sweep = page->next;
    prefetch_page(page->next);
    sweep_whole_page(heap, page);
  }
  return !heap->next_to_sweep;
}
