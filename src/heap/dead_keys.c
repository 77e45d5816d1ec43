// Deciding when a key without a value dies, and finding a dead string key again; see dead_keys.h.
#include "heap/dead_keys.h"

#include "base/hash.h"
#include "heap/storage.h"

// The hash, which is never zero, and above it 32 bits of an independent one.
static uint64_t fingerprint(const String *string) {
  return hash_bytes(string_bytes(string), string->length, ~runtime.hash_seed) << 32 | string->hash;
}

int32_t dead_key_find_in_chain(const Shape *shape, const String *string) {
  uint64_t wanted = fingerprint(string);
  FOR_EACH_IN_CHAIN(link, shape, string->hash) {
    const Key *key = &shape->keys[link - 1];
    if (key_tag(key) == KEY_TAG_DEAD && key->as.bits == wanted) return (int32_t)link - 1;
  }
  return SLOT_ABSENT;
}

void dead_keys_let_go(Heap *heap, Table *table, Key *key) {
  if (key_tag(key) == TAG_STRING) {
    uint64_t bits = fingerprint(key->as.string);
    key_kill(key);
    key->as.bits = bits;
  } else if (!table->shape->has_doubtful_keys) {
    table->shape->has_doubtful_keys = true;
    if (!list_push(heap, &heap->doubtful_tables, &table->object)) heap->doubtful_overflowed = true;
  }
}

// A table may have lost its dictionary while a major collection was marking.
static bool take_doubt(const Object *object) {
  Shape *shape = object->kind == KIND_TABLE ? ((const Table *)object)->shape : NULL;
  if (!shape || !shape->has_doubtful_keys) return false;
  shape->has_doubtful_keys = false;
  return true;
}

static void visit_tables(Heap *heap, Visit *visit) {
  if (UNLIKELY(heap->doubtful_overflowed)) {
    pages_visit(heap, MARK_REACHED | (heap->is_minor ? MARK_OLD : 0), visit);
  } else {
    for (uint32_t i = 0; i < heap->doubtful_tables.count; i++)
      visit(heap, heap->doubtful_tables.items[i]);
  }
  heap->doubtful_tables.count = 0;
  heap->doubtful_overflowed = false;
}

// A minor collection has left the card of each doubtful key set.
static void settle_table(Heap *heap, Object *object) {
  if (!take_doubt(object)) return;
  const Table *table = (const Table *)object;
  Shape *shape = table->shape;
  const uint64_t *cards = heap->is_minor ? table_slot_cards(table) : NULL;
  for (size_t slot = 0; slot < shape->count; slot++) {
    if (cards && !cards[slot / 64]) {
      slot |= 63;
    } else if (*cell_tag(table->slots, slot) == TAG_NIL && key_is_object(&shape->keys[slot]) &&
               !object_is_live(heap, shape->keys[slot].as.object)) {
      key_kill(&shape->keys[slot]);
    }
  }
}

void dead_keys_settle(Heap *heap) { visit_tables(heap, settle_table); }

static void forget_table(Heap *heap, Object *object) {
  (void)heap;
  take_doubt(object);
}

void dead_keys_forget(Heap *heap) { visit_tables(heap, forget_table); }
