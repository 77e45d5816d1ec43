// Builds the shape and the metatable that all blank tables of an image have.
#include "heap/image.h"

#include "model/runtime.h"

enum { EVENT_BUCKET_COUNT = 32 };
static_assert((int)EVENT_COUNT <= (int)EVENT_BUCKET_COUNT, "the metatable has a slot for each");

// Both shapes are dictionaries, so that no feedback records them by an id.
typedef struct BlankParts {
  uint32_t empty_buckets[2];
  char empty_shape[sizeof(Shape)];
  uint32_t event_buckets[EVENT_BUCKET_COUNT];
  char event_shape[sizeof(Shape) + EVENT_BUCKET_COUNT * sizeof(Key)];
  Tag event_tags[EVENT_BUCKET_COUNT];
  Payload event_payloads[EVENT_BUCKET_COUNT];
  SharedPrefix prefix;
  Table metatable;
} BlankParts;

size_t image_completion_bytes(const HeapImage *image) {
  return sizeof(BlankParts) + image->node_count * sizeof(bool);
}

static Shape *place_dictionary(char *memory, int32_t bucket_count, uint32_t capacity) {
  Shape *shape = (Shape *)memory;
  *shape = (Shape){.id = SHAPE_ID_DICTIONARY,
                   .bucket_bits = -bucket_count,
                   .lookup_cache = runtime.empty_lookup_cache,
                   .capacity = capacity};
  return shape;
}

// The collector must not take a blank for a weak table. Every other metamethod is there, and is
// neither a function nor a table, so no fast path can use it.
static Table *place_metatable(BlankParts *parts) {
  Shape *shape = place_dictionary(parts->event_shape, EVENT_BUCKET_COUNT, EVENT_BUCKET_COUNT);
  for (Event event = 0; event < EVENT_COUNT; event++) {
    if (event == EVENT_MODE) continue;
    String *name = runtime.strings.events[event];
    uint32_t slot = shape_append(shape, (Payload){.string = name}, TAG_STRING, name->hash);
    parts->event_tags[EVENT_BUCKET_COUNT - 1 - slot] = TAG_TRUE;
    shape->events |= EVENT_BIT(event);
  }
  parts->metatable =
      (Table){.object = {.kind = KIND_TABLE, .marks = MARK_SHARED},
              .flags = TABLE_IS_READ_ONLY | TABLE_IS_BLANK,
              .shape = shape,
              .slots = (Payload *)((char *)parts + offsetof(BlankParts, event_payloads)),
              .array = (Payload *)(parts + 1)};
  return &parts->metatable;
}

void image_complete(HeapImage *image, void *memory) {
  BlankParts *parts = memory;
  image->blank_metatable = place_metatable(parts);
  image->blank_shape = place_dictionary(parts->empty_shape, COUNT_OF(parts->empty_buckets), 0);
  // Machine code leaves `setmetatable` to the VM if the metatable may have a finalizer.
  image->blank_shape->events = EVENT_BIT(EVENT_GC);
  image->is_wanted = (bool *)(parts + 1);
}
