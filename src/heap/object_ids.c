// The list is process-wide memory, so that the program's count of its own does not change.
#include "heap/object_ids.h"

#include "base/memory.h"
#include "heap/private.h"

static size_t list_bytes(uint32_t capacity) {
  return sizeof(ObjectIds) + capacity * sizeof(ObjectId);
}

const ObjectIds *object_ids_of(const Isolate *isolate) { return isolate->heap->object_ids; }

void object_ids_close(Heap *heap) {
  ObjectIds *ids = heap->object_ids;
  if (ids) memory_free(MEMORY_OBJECT_IDS, ids, list_bytes(ids->capacity));
}

ObjectIds *object_ids_renew(Isolate *isolate, uint32_t capacity) {
  ObjectIds *ids = memory_allocate(MEMORY_OBJECT_IDS, list_bytes(capacity));
  if (!ids) return NULL;
  ids->capacity = capacity;
  object_ids_close(isolate->heap);
  return isolate->heap->object_ids = ids;
}

// An entry is settled once its object is old, so a minor collection soon has none to look at.
void object_ids_drop_dead(Heap *heap) {
  ObjectIds *ids = heap->object_ids;
  if (!heap->is_minor) ids->settled_count = 0;
  for (uint32_t i = ids->settled_count; i < ids->count;) {
    ObjectId entry = ids->entries[i];
    const Object *object = entry.is_local_object ? entry.address : NULL;
    if (object && !object_is_live(heap, object)) {
      ids->entries[i] = ids->entries[--ids->count];
      continue;
    }
    if (!object || object->marks & MARK_OLD) {
      ids->entries[i] = ids->entries[ids->settled_count];
      ids->entries[ids->settled_count++] = entry;
    }
    i++;
  }
}
