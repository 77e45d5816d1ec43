// Walks every page, and checks each object and each reference. It is slow, and only tests and
// stress modes run it.
#include "heap/verify.h"

#include "heap/readers.h"
#include "heap/references.h"
#include "heap/type_record.h"
#include "model/script.h"

typedef struct HeapVerifier {
  const Heap *heap;
  const char *fault;
  const Object *holder;  // whose references are being checked
} HeapVerifier;

static void require(HeapVerifier *verifier, bool holds, const char *fault) {
  if (!holds && !verifier->fault) verifier->fault = fault;
}

// `is_carded` says that a minor collection would look at this reference despite the barrier.
static void check_object_reference(HeapVerifier *verifier, const Object *holder, Value value,
                                   bool is_carded) {
  const Object *object = value.as.object;
  uint8_t tag = object->kind == KIND_STRING_VIEW ? KIND_STRING : object->kind;
  require(verifier, tag == value.tag, "a reference to a freed or reused cell");
  if (verifier->heap->phase != PHASE_MARKING && holder->marks & MARK_BARRIER && !is_carded) {
    require(verifier, object->marks & (MARK_OLD | MARK_SHARED), "a store that missed the barrier");
  }
}

static void check_reference(HeapVerifier *verifier, const Object *holder, Value value,
                            bool is_carded) {
  if (!tag_is_object(value.tag)) return;
  check_object_reference(verifier, holder, value, is_carded);
  // A patch may be changing the flags of a shared table, which is never a stand-in.
  if (value.tag != TAG_TABLE || value.as.object->marks & MARK_SHARED) return;
  require(verifier, !(value.as.table->flags & TABLE_IS_STAND_IN),
          "a value that refers to a stand-in");
}

static bool is_carded(const Table *table, const uint64_t *cards, size_t index) {
  return table->heap_flags & TABLE_IS_REMEMBERED && (!cards || card_is_set(cards, index));
}

static void check_held(void *data, const HeapReference *reference) {
  HeapVerifier *verifier = data;
  const Object *holder = verifier->holder;
  const Table *table = (const Table *)holder;
  bool is_seen = false;
  if (reference->role == REFERS_AS_ITEM) {
    is_seen = is_carded(table, table_array_cards(table), reference->index);
  } else if (reference->role == REFERS_AS_FIELD) {
    is_seen = is_carded(table, table_slot_cards(table), reference->index);
  } else if (holder->kind == KIND_TABLE) {
    is_seen = is_carded(table, NULL, 0);
  } else if (holder->kind == KIND_UPVALUE) {
    // An open upvalue's slot is on a stack, and scanning that thread finds what it holds.
    is_seen = ((const Upvalue *)holder)->location != &((const Upvalue *)holder)->closed;
  } else if (holder->kind == KIND_THREAD) {
    // A slot can be written through an open upvalue, which then takes the barrier in its place.
    is_seen = ((const Thread *)holder)->state.open_upvalues || reference->role == REFERS_AS_RESUMER;
  }
  if (holder->kind == KIND_TABLE &&
      (reference->role == REFERS_AS_METATABLE || reference->role == REFERS_AS_STAND_IN)) {
    check_object_reference(verifier, holder, reference->value, is_seen);
  } else {
    check_reference(verifier, holder, reference->value, is_seen);
  }
}

static void check_key(HeapVerifier *verifier, const Table *table, uint32_t slot) {
  const Shape *shape = table->shape;
  Value key = key_value(&shape->keys[slot]);
  if (key.tag == KEY_TAG_DEAD) {
    require(verifier, *cell_tag(table->slots, slot) == TAG_NIL, "a dead key with a value");
    return;
  }
  check_reference(verifier, &table->object, key, is_carded(table, table_slot_cards(table), slot));
  if (verifier->fault) return;
  bool is_chained = false;
  FOR_EACH_IN_CHAIN(link, shape, key_hash(shape, key)) is_chained |= link == slot + 1;
  require(verifier, is_chained, "a key that is not in its chain");
  require(verifier, key.tag != TAG_INTEGER || key.as.integer != 0, "key 0 in a shape");
  if (key.tag == TAG_INTEGER && key.as.integer > 0) {
    require(verifier, key.as.bits > table->array_capacity, "a key that belongs in the array part");
    require(verifier, table->flags & TABLE_IS_SPARSE && shape->has_indexes,
            "an index in a table that is not sparse");
  }
}

static void check_table(HeapVerifier *verifier, const Table *table) {
  const Shape *shape = table->shape;
  bool is_dictionary = shape_is_dictionary(shape);
  require(verifier, table->array_length <= table->array_capacity, "an array past its capacity");
  require(verifier, shape->count <= (is_dictionary ? shape->capacity : table->slot_capacity),
          "slots past their capacity");
  if (shape->is_forwarding) {
    Value holder_of_cache = index_of(type_of(verifier->heap, table)->caches.table);
    require(verifier, holder_of_cache.as.bits == table->slots[0].bits,
            "a forwarder whose __index changed unnoticed");
  }
  Table *stand_in =
      table_is_type(table) ? type_of(verifier->heap, table)->caches.head.stand_in : NULL;
  require(verifier, !stand_in || index_of(stand_in).as.table == table,
          "a stand-in that has been changed");
  for (uint32_t slot = 0; is_dictionary && slot < shape->count; slot++) {
    check_key(verifier, table, slot);
  }
}

static bool content_is_true(const Upvalue *upvalue) {
  Value value = value_load(upvalue->location);
  ContentId id = upvalue->content;
  if (!content_is_settled(id) || id == content_when_opened(value, ASSIGNED_BY_NONE_AT_TOP))
    return true;
  return upvalue->location == &upvalue->closed && id == content_of(value);
}

static void check_view(HeapVerifier *verifier, const StringView *view) {
  if (view->holder->kind == KIND_STRING_EXTERNAL)
    return require(verifier, !view->bytes[view->length], "unterminated external bytes");
  const char *first = (const char *)view->holder;
  require(
      verifier,
      view->bytes > first && view->bytes + view->length < first + page_of(view->holder)->cell_bytes,
      "a view of bytes that its holder lacks");
}

static void check_object(HeapVerifier *verifier, const Object *object) {
  require(verifier, object->kind >= KIND_STRING && object->kind < KIND_FREE,
          "a marked cell of no known kind");
  verifier->holder = object;
  if (!verifier->fault) references_of_object(verifier->heap->isolate, object, check_held, verifier);
  if (verifier->fault) return;
  if (object->kind == KIND_TABLE) {
    check_table(verifier, (const Table *)object);
  } else if (object->kind == KIND_UPVALUE) {
    require(verifier, content_is_true((const Upvalue *)object), "a content id that is out of date");
  } else if (object->kind == KIND_STRING) {
    const String *string = (const String *)object;
    require(verifier, !string->bytes[string->length], "an unterminated string");
  } else if (object->kind == KIND_STRING_VIEW) {
    check_view(verifier, (const StringView *)object);
  }
}

// Only objects that have survived a collection are checked inside: a new one may be garbage that a
// failed allocation left half made. Until a sweep ends, the dead may refer to freed cells.
static void check_page(HeapVerifier *verifier, const Page *page, bool is_swept) {
  size_t free_count = 0;
  for (const FreeCell *cell = page->free; cell; cell = cell->next, free_count++) {
    require(verifier, cell->object.kind == KIND_FREE, "an object on a free list");
  }
  require(verifier, free_count == page->free_count, "a wrong count of free cells");
  for (size_t i = 0; i < page->cell_count; i++) {
    const Object *object = page_cell(page, i);
    require(verifier, page_of(object) == page, "a wrong page offset");
    require(verifier, object->kind != KIND_FREE || !object->rare_marks, "a free cell with a mark");
    if (is_swept && verifier->heap->phase != PHASE_MARKING) {
      require(verifier, card_is_set(page->unsettled, i) == !(object->marks & MARK_OLD),
              "an age that its page does not know");
      require(verifier,
              !(object->marks & MARK_REACHED) && !(object->rare_marks & RARE_MARK_PENDING),
              "a stale mark");
    }
    if (object->marks & (is_swept ? MARK_OLD | MARK_AGED : MARK_REACHED)) {
      check_object(verifier, object);
    }
  }
}

const char *heap_verify(Isolate *isolate) {
  READING(isolate);
  HeapVerifier verifier = {isolate->heap, NULL};
  bool is_swept = true;
  for (const Page *page = isolate->heap->pages; page && !verifier.fault; page = page->next) {
    if (page == isolate->heap->next_to_sweep) is_swept = false;
    check_page(&verifier, page, is_swept);
  }
  return verifier.fault;
}
