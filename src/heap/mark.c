// Marking: finding all that is reachable. To *reach* an object is to mark it and put it on the gray
// list, and to *scan* it is to reach all that it refers to. One body of code serves both kinds of
// collection, and is compiled once for each value of `is_minor`.
//
// A minor collection stops at old objects. Each function that follows references returns whether
// any of them will still be young afterwards, because then an old holder must stay remembered.
//
// Marking needs no memory. If the gray list cannot grow, an object gets RARE_MARK_PENDING in place
// of an entry, and is found later by walking the heap.
#include "heap/lasting_strings.h"
#include "heap/roots.h"
#include "heap/type_record.h"
#include "model/script.h"

// A major collection scans a long table this many cells at a time, from the last to the first.
enum { PIECE_CELL_COUNT = 256 };

// Costs, in bytes of work. Cards are scattered, so each may be several misses in the cache.
enum { OBJECT_WORK_BYTES = 64, CELL_WORK_BYTES = 16, CARD_WORK_BYTES = 256 };

static COLD void push_gray_slowly(Heap *heap, Object *object) {
  // After one refusal, the host is not asked again for every object.
  if (!heap->gray_overflowed && list_push(heap, &heap->gray, object)) return;
  object->rare_marks |= RARE_MARK_PENDING;
  heap->gray_overflowed = true;
}

static ALWAYS_INLINE void push_gray(Heap *heap, Object *object) {
  ObjectList *gray = &heap->gray;
  if (LIKELY(gray->count < gray->capacity)) {
    gray->items[gray->count++] = object;
  } else {
    push_gray_slowly(heap, object);
  }
}

static ALWAYS_INLINE void meet_owner(Heap *heap, Owner *owner) {
  if (owner != heap->last_owner_met) owners_meet(heap, owner);
}

static ALWAYS_INLINE void reach_exposed_copy(Heap *heap, const String *string) {
  if (heap->exposed_strings.count && string_is_short(string))
    exposed_strings_mark_copy(heap, string);
}

static ALWAYS_INLINE bool reach(Heap *heap, Object *object, bool is_minor) {
  uint8_t marks = object->marks;
  if (is_minor) {
    if (marks & (MARK_OLD | MARK_SHARED)) return false;
    if (!(marks & MARK_REACHED)) {
      assert(object->kind != KIND_FREE);
      object->marks = marks |= heap->survivor_marks;
      if (object->kind != KIND_STRING) push_gray(heap, object);
    }
    return !(marks & MARK_AGED);
  }
  if (!(marks & (MARK_REACHED | MARK_SHARED))) {
    assert(object->kind != KIND_FREE);
    object->marks = marks | MARK_REACHED | MARK_OLD;
    if (object->kind == KIND_STRING) {
      lasting_strings_meet(heap, (String *)object, !(marks & MARK_OLD));
      reach_exposed_copy(heap, (String *)object);
    } else {
      push_gray(heap, object);
    }
  } else if (marks & MARK_COUNTED) {
    interned_meet(heap, atom_handle((String *)object));
  } else if (marks & MARK_SHARED) {
    if (shared_prefix(object)->owner) meet_owner(heap, shared_prefix(object)->owner);
    if (object->kind == KIND_STRING && !string_atom_id((String *)object)) {
      reach_exposed_copy(heap, (String *)object);
    }
  }
  return false;
}

static ALWAYS_INLINE bool reach_values(Heap *heap, const Value *values, size_t count,
                                       bool is_minor) {
  bool has_young = false;
  for (size_t i = 0; i < count; i++) {
    if (tag_is_object(values[i].tag)) has_young |= reach(heap, values[i].as.object, is_minor);
  }
  return has_young;
}

// ---- Looking ahead ----

// Most of the time of marking is spent waiting for the marks of the next object to come from
// memory. So the references in a table's cells are prefetched, and wait in a short queue before
// they are followed (Garner, Blackburn and Frampton, "Effective prefetch for mark-sweep garbage
// collection", 2007). The queue is empty except while the gray list is being drained.
enum { LOOKAHEAD_COUNT = 16 };

typedef struct Lookahead {
  size_t first, end;  // these only rise, and are taken modulo the count
  Object *objects[LOOKAHEAD_COUNT];
  Object *holders[LOOKAHEAD_COUNT];  // in a minor collection
} Lookahead;

// The holder has been settled as if none of the references in the queue led to anything young.
static ALWAYS_INLINE void follow_first(Heap *heap, Lookahead *queue, bool is_minor) {
  size_t at = queue->first++ % LOOKAHEAD_COUNT;
  if (!reach(heap, queue->objects[at], is_minor)) return;
  Object *holder = queue->holders[at];
  if (!(holder->marks & MARK_BARRIER)) return;
  holder->marks &= ~MARK_BARRIER;
  heap_remember(heap, holder);
}

static ALWAYS_INLINE void reach_cells_soon(Heap *heap, Lookahead *queue, Object *holder,
                                           const Payload *cells, size_t count, bool is_minor) {
  for (size_t i = 0; i < count; i++) {
    if (!tag_is_object(*cell_tag(cells, i))) continue;
    Object *object = cells[i].object;
    __builtin_prefetch(object);
    __builtin_prefetch((void *)((uintptr_t)object + CACHE_LINE_BYTES));
    if (queue->end - queue->first == LOOKAHEAD_COUNT) follow_first(heap, queue, is_minor);
    size_t at = queue->end++ % LOOKAHEAD_COUNT;
    queue->objects[at] = object;
    if (is_minor) queue->holders[at] = holder;
  }
}

// Follows references until something is gray. Returns false if nothing is, with the queue empty.
static ALWAYS_INLINE bool find_gray(Heap *heap, Lookahead *queue, bool is_minor) {
  while (!heap->gray.count) {
    if (queue->first == queue->end) return false;
    follow_first(heap, queue, is_minor);
  }
  return true;
}

// ---- Tables ----

// `dictionary` is the table that the cells are the slots of, or NULL if their keys are integers or
// atoms.
static ALWAYS_INLINE bool reach_entry(Heap *heap, const Payload *cells, Table *dictionary,
                                      size_t index, bool is_minor) {
  Tag tag = *cell_tag(cells, index);
  bool has_young = tag_is_object(tag) && reach(heap, cells[index].object, is_minor);
  Key *key = dictionary ? &dictionary->shape->keys[index] : NULL;
  if (!key || !key_is_object(key)) return has_young;
  if (tag == TAG_NIL && !object_is_live(heap, key->as.object)) {
    dead_keys_let_go(heap, dictionary, key);
    // A doubtful key may turn out to live, and be young.
    return is_minor && key_is_object(key);
  }
  return reach(heap, key->as.object, is_minor) | has_young;
}

static ALWAYS_INLINE bool reach_entries(Heap *heap, const Payload *cells, Table *dictionary,
                                        size_t first, size_t end, bool is_minor) {
  bool has_young = false;
  for (size_t i = first; i < end; i++)
    has_young |= reach_entry(heap, cells, dictionary, i, is_minor);
  return has_young;
}

// Leaves set just the cards of the entries that stay young.
static bool reach_by_cards(Heap *heap, const Payload *cells, Table *dictionary, size_t count,
                           uint64_t *cards, bool trusts_cards) {
  if (!cards) return reach_entries(heap, cells, dictionary, 0, count, true);
  uint64_t any = 0;
  for (size_t first = 0; first < count; first += 64) {
    uint64_t left = trusts_cards ? cards[first / 64] : ~(uint64_t)0;
    if (!left) continue;
    if (count - first < 64) left &= ((uint64_t)1 << (count - first)) - 1;
    if (trusts_cards) heap->work_bytes += (size_t)__builtin_popcountll(left) * CARD_WORK_BYTES;
    uint64_t young = 0;
    for (; left; left &= left - 1) {
      size_t index = first + (size_t)__builtin_ctzll(left);
      if (reach_entry(heap, cells, dictionary, index, true)) young |= left & -left;
    }
    any |= cards[first / 64] = young;
  }
  return any != 0;
}

static ALWAYS_INLINE Table *if_dictionary(Table *table) {
  return shape_is_dictionary(table->shape) ? table : NULL;
}

static NOINLINE void scan_long_table_minor(Heap *heap, Table *table, bool has_young) {
  Object *object = &table->object;
  bool trusts_cards = object->marks & MARK_BARRIER;
  has_young |= reach_by_cards(heap, table->array, NULL, table->array_length,
                              table_array_cards(table), trusts_cards);
  has_young |= reach_by_cards(heap, table->slots, if_dictionary(table), table->shape->count,
                              table_slot_cards(table), trusts_cards);
  if (!(object->marks & (MARK_OLD | MARK_AGED))) return;
  object->marks |= MARK_BARRIER;
  if (has_young) {
    table->heap_flags |= TABLE_IS_REMEMBERED;
    heap_remember(heap, object);
  }
}

// The rest of a table waits on the gray list as two entries: the table, and above it an odd
// number, made of how many cells are left and the part that they are in.
enum { PIECE_MARKER = 1, PIECE_IN_SLOTS = 2, PIECE_END_SHIFT = 2 };

static NOINLINE void scan_piece(Heap *heap, Table *table, bool in_slots, size_t end) {
  end = MINIMUM(end, in_slots ? table->shape->count : table->array_length);
  size_t first = 0;
  ObjectList *gray = &heap->gray;
  if (end > PIECE_CELL_COUNT && list_reserve(heap, gray, gray->count + 2UL)) {
    first = end - PIECE_CELL_COUNT;
    uintptr_t rest = first << PIECE_END_SHIFT | (in_slots ? PIECE_IN_SLOTS : 0) | PIECE_MARKER;
    gray->items[gray->count++] = &table->object;
    gray->items[gray->count++] = (Object *)rest;
  }
  if (in_slots) {
    reach_entries(heap, table->slots, if_dictionary(table), first, end, false);
  } else {
    reach_entries(heap, table->array, NULL, first, end, false);
  }
  heap->work_bytes += (end - first) * CELL_WORK_BYTES;
}

// Decides how the next minor collection will learn of young objects in this one, if it is or
// becomes old. If it has some already, it stays on the remembered list. Otherwise the barrier will
// tell.
static ALWAYS_INLINE void settle(Heap *heap, Object *object, bool has_young, bool is_minor) {
  if (is_minor && !(object->marks & (MARK_OLD | MARK_AGED))) return;
  if (has_young) {
    object->marks &= ~MARK_BARRIER;
    heap_remember(heap, object);
  } else {
    object->marks |= MARK_BARRIER;
  }
}

// Here and in the other functions that scan, `queue` may be NULL.
static ALWAYS_INLINE void scan_strong_table(Heap *heap, Lookahead *queue, Table *table,
                                            bool is_minor) {
  if (!is_minor) interned_meet_shape(heap, table->shape);
  if (!is_minor && table_is_blank(table)) copies_scan_blank(heap, table);
  table->heap_flags &= ~TABLE_IS_REMEMBERED;
  bool has_young = table->metatable && reach(heap, &table->metatable->object, is_minor);
  // Like the metatable, the zero cell is visited whatever the cards say.
  if (UNLIKELY(table_has_zero_cell(table)))
    has_young |= reach_entry(heap, table->array, NULL, table->array_capacity, is_minor);
  if (UNLIKELY(table_is_type(table)) && !table->shape->is_forwarding) {
    Table *stand_in = type_of(heap, table)->caches.head.stand_in;
    has_young |= stand_in && reach(heap, &stand_in->object, is_minor);
  }
  if (UNLIKELY(table_has_cards(table))) {
    if (is_minor) {
      scan_long_table_minor(heap, table, has_young);
    } else {
      table->object.marks |= MARK_BARRIER;
      scan_piece(heap, table, false, SIZE_MAX);
      scan_piece(heap, table, true, SIZE_MAX);
    }
    return;
  }
  size_t item_count = table->array_length, slot_count = table->shape->count;
  if (!is_minor) heap->work_bytes += (item_count + slot_count) * CELL_WORK_BYTES;
  bool reaches_slots_now = !queue || shape_is_dictionary(table->shape);
  if (!queue) has_young |= reach_entries(heap, table->array, NULL, 0, item_count, is_minor);
  if (reaches_slots_now)
    has_young |= reach_entries(heap, table->slots, if_dictionary(table), 0, slot_count, is_minor);
  settle(heap, &table->object, has_young, is_minor);
  if (queue) reach_cells_soon(heap, queue, &table->object, table->array, item_count, is_minor);
  if (!reaches_slots_now)
    reach_cells_soon(heap, queue, &table->object, table->slots, slot_count, is_minor);
}

void mark_strongly(Heap *heap, Table *table) {
  if (heap->is_minor) {
    scan_strong_table(heap, NULL, table, true);
  } else {
    scan_strong_table(heap, NULL, table, false);
  }
}

// ---- Threads and upvalues ----

// Whether the thread is running, or waiting for a call to return. Such a thread's stack can change
// with no call of heap_touch_thread(), so every collection must scan it.
static bool thread_is_active(const lua_State *L) {
  return L == L->isolate->main_thread ||
         (L->status == LUA_OK && link_kind(frame_link(L->base)) != LINK_NONE) || L->c_depth;
}

// A slot that machine code has left unwritten has a stale value, which must keep nothing alive.
static void complete_frames(const lua_State *L) {
  for (Value *base = L->base; base > L->stack + 1; base -= link_distance(frame_link(base))) {
    if (frame_link(base) & LINK_INCOMPLETE) upper_layers.complete_frames(L->isolate, base);
  }
}

static NOINLINE void scan_thread(Heap *heap, lua_State *L) {
  bool is_minor = heap->is_minor, has_young = true;
  if (L->stack) {
    complete_frames(L);
    has_young = reach_values(heap, L->stack, (size_t)(L->top - L->stack), is_minor);
    Value *end = L->stack + stack_allocated_slots((size_t)(L->stack_limit - L->stack));
    for (Value *slot = L->top; slot < end; slot++) slot->tag = TAG_NIL;
    for (Upvalue *upvalue = L->open_upvalues; upvalue; upvalue = upvalue->open.next) {
      has_young |= reach(heap, &upvalue->object, is_minor);
    }
    if (L->resumer) has_young |= reach(heap, &thread_of(L->resumer)->object, is_minor);
    has_young |= thread_is_active(L);
    size_t stack_bytes = (size_t)(end - L->stack) * sizeof(Value);
    heap->work_bytes += stack_bytes;
    if (thread_is_active(L)) heap->stack_bytes += stack_bytes;
  }
  settle(heap, &thread_of(L)->object, has_young, is_minor);
}

static bool upvalue_outlives_thread(const Heap *heap, const Upvalue *upvalue) {
  return upvalue->location != &upvalue->closed &&
         !object_is_live(heap, &thread_of(upvalue->open.thread)->object);
}

// An open upvalue does not keep its thread alive: if that dies, the upvalue is closed.
static NOINLINE void note_open_upvalue(Heap *heap, Upvalue *upvalue) {
  if (upvalue_outlives_thread(heap, upvalue) &&
      !list_push(heap, &heap->open_upvalues, &upvalue->object)) {
    mark_object(heap, &thread_of(upvalue->open.thread)->object);
  }
}

// An upvalue is an orphan if it is reachable and the thread that it is open on is not. That thread
// may have stored into the slot since the upvalue was scanned, and nothing else will scan its
// stack.
static void mark_orphaned_upvalues(Heap *heap) {
  for (uint32_t i = 0; i < heap->open_upvalues.count; i++) {
    mark_value(heap, *((Upvalue *)heap->open_upvalues.items[i])->location);
  }
}

static void close_orphaned_upvalues(Heap *heap) {
  while (heap->open_upvalues.count) {
    Upvalue *upvalue = (Upvalue *)heap->open_upvalues.items[--heap->open_upvalues.count];
    if (!upvalue_outlives_thread(heap, upvalue)) continue;
    value_copy(&upvalue->closed, upvalue->location);
    upvalue->location = &upvalue->closed;
    heap->has_changed_values = true;
  }
}

// ---- Any object ----

static ALWAYS_INLINE void scan_table(Heap *heap, Lookahead *queue, Table *table, bool is_minor) {
  bool may_be_weak =
      metatable_may_have(table->metatable, EVENT_MODE) || table->heap_flags & TABLE_IS_WEAK;
  if (UNLIKELY(may_be_weak) && weak_table_defer(heap, table)) return;
  scan_strong_table(heap, queue, table, is_minor);
}

// Reaches all that a gray object refers to, and so makes it black.
static ALWAYS_INLINE void scan(Heap *heap, Lookahead *queue, Object *object, bool is_minor) {
  bool has_young = false;
  switch ((ObjectKind)__builtin_expect(object->kind, KIND_TABLE)) {
    case KIND_TABLE: return scan_table(heap, queue, (Table *)object, is_minor);
    case KIND_THREAD: return scan_thread(heap, &((Thread *)object)->state);
    case KIND_CLOSURE: {
      Closure *closure = (Closure *)object;
      if (!is_minor) meet_owner(heap, &closure->info->script->owner);
      for (size_t i = 0, count = closure->info->upvalue_count; i < count; i++) {
        has_young |= reach(heap, &closure->upvalues[i]->object, is_minor);
      }
      break;
    }
    case KIND_UPVALUE: {
      Upvalue *upvalue = (Upvalue *)object;
      has_young = reach_values(heap, upvalue->location, 1, is_minor);
      if (UNLIKELY(upvalue->location != &upvalue->closed)) note_open_upvalue(heap, upvalue);
      break;
    }
    case KIND_C_CLOSURE: {
      CClosure *closure = (CClosure *)object;
      has_young = reach_values(heap, closure->upvalues, closure->upvalue_count, is_minor);
      break;
    }
    case KIND_USERDATA: {
      Userdata *userdata = (Userdata *)object;
      has_young = reach_values(heap, userdata->user_values, userdata->user_value_count, is_minor);
      if (userdata->metatable) has_young |= reach(heap, &userdata->metatable->object, is_minor);
      if (userdata->foreign_form)
        has_young |= reach(heap, &userdata->foreign_type->object, is_minor);
      break;
    }
    case KIND_STRING_VIEW: has_young = reach(heap, ((StringView *)object)->holder, is_minor); break;
    case KIND_STRING_BUFFER:
    case KIND_STRING_EXTERNAL: return;
    case KIND_STRING:
    case KIND_FREE: assert(false); return;  // these refer to nothing, so they are never gray
  }
  settle(heap, object, has_young, is_minor);
}

static NOINLINE void drain_minor(Heap *heap) {
  ObjectList *gray = &heap->gray;
  size_t count = 0;
  Lookahead queue;
  queue.first = queue.end = 0;
  for (; find_gray(heap, &queue, true); count++)
    scan(heap, &queue, gray->items[--gray->count], true);
  heap->work_bytes += count * OBJECT_WORK_BYTES;
}

// The survivors of a small nursery are still in the processor's caches, so the queue would only
// cost.
static NOINLINE void drain_small_minor(Heap *heap) {
  ObjectList *gray = &heap->gray;
  size_t count = 0;
  for (; gray->count; count++) scan(heap, NULL, gray->items[--gray->count], true);
  heap->work_bytes += count * OBJECT_WORK_BYTES;
}

static void scan_next_piece(Heap *heap, uintptr_t rest) {
  Table *table = (Table *)heap->gray.items[--heap->gray.count];
  scan_piece(heap, table, rest & PIECE_IN_SLOTS, rest >> PIECE_END_SHIFT);
}

static NOINLINE void drain_major(Heap *heap, size_t budget_bytes) {
  ObjectList *gray = &heap->gray;
  Lookahead queue;
  queue.first = queue.end = 0;
  while (heap->work_bytes < budget_bytes && find_gray(heap, &queue, false)) {
    Object *object = gray->items[--gray->count];
    uintptr_t rest = (uintptr_t)object;
    if (UNLIKELY(rest & PIECE_MARKER)) {
      scan_next_piece(heap, rest);
    } else {
      heap->work_bytes += OBJECT_WORK_BYTES;
      scan(heap, &queue, object, false);
    }
  }
  while (queue.first != queue.end) follow_first(heap, &queue, false);
}

// Only this loop looks for awaited keys, so that the usual two pay nothing for them.
static COLD void drain_with_waiting_entries(Heap *heap) {
  while (heap->gray.count) {
    Object *object = heap->gray.items[--heap->gray.count];
    if ((uintptr_t)object & PIECE_MARKER) {
      scan_next_piece(heap, (uintptr_t)object);
      continue;
    }
    if (object->rare_marks & RARE_MARK_AWAITED) waiting_entries_release(heap, object);
    heap->work_bytes += OBJECT_WORK_BYTES;
    scan(heap, NULL, object, heap->is_minor);
  }
}

static void drain(Heap *heap, size_t budget_bytes) {
  if (UNLIKELY(heap->entries_may_wait)) {
    drain_with_waiting_entries(heap);
  } else if (heap->is_minor && heap->nursery_bytes <= MOST_SPARE_BYTES && !heap->is_stressed) {
    drain_small_minor(heap);
  } else if (heap->is_minor) {
    drain_minor(heap);
  } else {
    drain_major(heap, budget_bytes);
  }
}

// Scans one object and all that it leads to. The gray list is empty, so the push cannot fail.
static void scan_now(Heap *heap, Object *object) {
  object->rare_marks &= ~RARE_MARK_PENDING;
  push_gray(heap, object);
  drain(heap, SIZE_MAX);
}

bool mark_some(Heap *heap, size_t budget_bytes) {
  drain(heap, budget_bytes);
  if (heap->gray.count) return false;
  while (UNLIKELY(heap->gray_overflowed)) {
    heap->gray_overflowed = false;
    pages_visit_rare(heap, RARE_MARK_PENDING, scan_now);
  }
  return true;
}

void mark_object(Heap *heap, Object *object) {
  if (heap->is_minor) {
    reach(heap, object, true);
  } else {
    reach(heap, object, false);
  }
}

void mark_entries(Heap *heap, Table *table) {
  assert(!heap->is_minor);
  reach_entries(heap, table->array, NULL, 0, table->array_length, false);
  reach_entries(heap, table->slots, if_dictionary(table), 0, table->shape->count, false);
}

// ---- Roots ----

static ALWAYS_INLINE void mark_root(void *heap, const char *name, Value value) {
  (void)name;
  mark_value(heap, value);
}

void mark_roots(Heap *heap, lua_State *running) {
  roots_visit(heap, mark_root, heap);
  mark_object(heap, &thread_of(running)->object);
}

// Scanning puts objects back on the list, behind those that are still to be scanned.
void mark_remembered(Heap *heap) {
  ObjectList *list = &heap->remembered;
  uint32_t count = list->count;
  for (uint32_t i = 0; i < count; i++) {
    __builtin_prefetch(list->items[MINIMUM(i + PREFETCH_DISTANCE, count - 1)]);
    scan_now(heap, list->items[i]);
  }
  list->count -= count;
  if (list->count) memmove(list->items, list->items + count, list->count * sizeof(Object *));
}

static void scan_if_thread(Heap *heap, Object *object) {
  if (object->kind == KIND_THREAD) scan_now(heap, object);
}

// Everything from the last look at the stacks to the point where the dead can be swept.
void mark_finish(Heap *heap, lua_State *running) {
  assert(!heap->gray.count);
  heap_touch_thread(running);
  if (UNLIKELY(heap->remembered_overflowed)) {
    assert(!heap->is_minor);
    heap->remembered_overflowed = false;
    heap->remembered.count = 0;
    pages_visit(heap, MARK_REACHED, scan_if_thread);
  } else {
    mark_remembered(heap);
  }
  mark_roots(heap, running);
  if (UNLIKELY(heap->unlisted_count)) finalizers_keep_unlisted(heap);
  mark_orphaned_upvalues(heap);
  weak_tables_converge(heap);
  if (finalizers_postpone(heap)) weak_tables_converge(heap);
  if (finalizers_queue_dead(heap)) {
    // Objects that live on only to be finalized leave weak values now, and weak keys later.
    weak_tables_clear_values(heap);
    finalizers_mark_queue(heap);
    weak_tables_converge(heap);
  }
  weak_tables_finish(heap);
  dead_keys_settle(heap);
  close_orphaned_upvalues(heap);
  if (!heap->is_minor) {
    sender_charges_keep_unread(heap);
    copies_finish_marking(heap);
    interned_finish_marking(heap);
    exposed_strings_purge(heap);
  }
  strings_purge(heap);
  if (UNLIKELY(heap->object_ids)) object_ids_drop_dead(heap);
  // The caller may go on storing into its stack.
  heap_touch_thread(running);
  heap->pending_type = heap->table_to_map = NULL;
  Isolate *isolate = heap->isolate;
  memset(isolate->constructor_samples, 0, sizeof isolate->constructor_samples);
}
