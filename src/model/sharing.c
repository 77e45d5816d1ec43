// The growing list that the records in sharing.h use.
#include "model/sharing.h"

#include "base/memory.h"

bool pointer_list_reserve(PointerList *list) {
  if (list->count < list->capacity) return true;
  size_t capacity = MAXIMUM(2 * list->capacity, 4);
  void **items = memory_resize(MEMORY_SHARED, list->items, list->capacity * sizeof *items,
                               capacity * sizeof *items);
  if (items) *list = (PointerList){items, list->count, capacity};
  return items != NULL;
}

void pointer_list_free(PointerList *list) {
  memory_free(MEMORY_SHARED, list->items, list->capacity * sizeof *list->items);
  *list = (PointerList){0};
}
