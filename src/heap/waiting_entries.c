// Settles chains of entries in weak-keyed tables in linear time, whatever their order, and with no
// memory.
//
// An entry *waits* if neither its key nor its value has been reached, and the key is then
// *awaited*. The entries that wait for one key, in any tables, are threaded into a list that starts
// in the key itself (Jonkers, "A fast garbage compaction algorithm", 1979). The head displaces a
// word of the key that nothing reads until the key is scanned. Each entry has the link in place of
// its reference to the key, and the last has the displaced word. Just before an awaited key is
// scanned, all of that is put back and the values are reached.
//
// Nothing leads from an entry back to its key, so the keys that stay unreached are found by walking
// the heap. That is why weak.c first tries plain passes over the tables.
#include "heap/storage.h"

// The `check` of a waiting entry holds its slot, from which its value can be found. The low byte is
// no tag, so that a lookup of `__mode` in the table passes the entry by.
enum { ENTRY_WAITS = 0x80, ENTRY_IS_LAST = 0x40, LOW_SLOT_BITS = 6, HIGH_SLOT_SHIFT = 8 };
enum { LOW_SLOT_MASK = (1 << LOW_SLOT_BITS) - 1 };
static_assert((int)ENTRY_WAITS > (int)KEY_TAG_DEAD, "no key has the tag of a waiting entry");
static_assert(CAPACITY_LOG_LIMIT - LOW_SLOT_BITS + HIGH_SLOT_SHIFT <= 32, "every slot fits");

static uint32_t waiting_check(uint32_t slot, bool is_last) {
  return slot >> LOW_SLOT_BITS << HIGH_SLOT_SHIFT | ENTRY_WAITS | (is_last ? ENTRY_IS_LAST : 0) |
         (slot & LOW_SLOT_MASK);
}

static uint32_t waiting_slot(uint32_t check) {
  return check >> HIGH_SLOT_SHIFT << LOW_SLOT_BITS | (check & LOW_SLOT_MASK);
}

static void *displaced_word(Object *key) {
  switch (object_kind(key)) {
    case KIND_TABLE: return &((Table *)key)->metatable;
    case KIND_CLOSURE: return &((Closure *)key)->info;
    case KIND_C_CLOSURE: return &((CClosure *)key)->function;
    case KIND_USERDATA: return &((Userdata *)key)->metatable;
    case KIND_THREAD: return &((Thread *)key)->state.resumer;
    case KIND_STRING:
    case KIND_STRING_VIEW:
    case KIND_STRING_BUFFER:
    case KIND_STRING_EXTERNAL:
    case KIND_UPVALUE:
    case KIND_FREE: break;
  }
  assert(false);
  return NULL;
}

void waiting_entries_add(Shape *shape, uint32_t slot) {
  Key *entry = &shape->keys[slot];
  Object *key = entry->as.object;
  void *head = displaced_word(key);
  entry->check = waiting_check(slot, !(key->rare_marks & RARE_MARK_AWAITED));
  memcpy(&entry->as, head, sizeof(Key *));
  memcpy(head, &entry, sizeof(Key *));
  key->rare_marks |= RARE_MARK_AWAITED;
}

void waiting_entries_release(Heap *heap, Object *key) {
  key->rare_marks &= ~RARE_MARK_AWAITED;
  void *head = displaced_word(key);
  for (bool is_last = false; !is_last;) {
    Key *entry;
    memcpy(&entry, head, sizeof(Key *));
    memcpy(head, &entry->as, sizeof(Key *));
    is_last = entry->check & ENTRY_IS_LAST;
    uint32_t slot = waiting_slot(entry->check);
    Shape *shape = CONTAINER_OF(entry - slot, Shape, keys);
    entry->as.object = key;
    entry->check = key_check(shape_hash_bits(shape, entry->as.bits), key->kind);
    if (object_is_live(heap, key)) mark_object(heap, dictionary_cells(shape)[slot].object);
  }
}

// In a minor collection an unreached key is young.
void waiting_entries_release_all(Heap *heap) {
  if (!heap->is_minor) return pages_visit_rare(heap, RARE_MARK_AWAITED, waiting_entries_release);
  for (const Page *page = heap->young_pages; page; page = page->next_young) {
    for (size_t i = 0; i < page->cell_count; i++) {
      Object *object = page_cell(page, i);
      if (object->rare_marks & RARE_MARK_AWAITED) waiting_entries_release(heap, object);
    }
  }
}
