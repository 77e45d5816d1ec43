// An isolate's counts on atoms and shapes (model/interned.h).
//
// Between major collections, an isolate uses the atoms and shapes of the scripts and zones that it
// holds, and takes a count only on those that it finds by a lookup. A major collection takes a
// count on each one that it meets. When it ends, the counts on the others go, with the scripts and
// zones that it did not meet.
//
// That would be enough if the collector heard of every store. But giving a table another shape has
// no write barrier, and machine code stores constant atoms without one. So a table that has been
// scanned can gain an atom or a shape that the collection never meets. It came from a script. If
// the program has run during the collection, then, the isolate *inherits* all the atoms and shapes
// of each script that it lets go of, and the next collection sorts them out.
#include "base/counters.h"
#include "heap/private.h"
#include "model/inheritance.h"
#include "model/shape_maker.h"

InternedSet *heap_interned(Isolate *isolate) { return &isolate->heap->interned; }

// What is inherited during marking is kept apart until the marking ends. Much of it is other
// isolates', and would otherwise be taken for what the collection has met, and be charged for.
InternedSet *heap_heir(Isolate *isolate) {
  Heap *heap = isolate->heap;
  return heap->phase == PHASE_MARKING ? &heap->inherited : &heap->interned;
}

// ---- Transitions ----

// A search of the process's table takes several dependent loads, so an isolate that makes many
// keeps the shapes that it has found lately in a direct-mapped cache. Each is a marked member of
// its set, because the cache is emptied whenever the marks are taken off.
enum {
  SEARCHES_BEFORE_CACHE = 2048,
  RECENT_TRANSITION_BYTES = RECENT_TRANSITION_COUNT * sizeof(Shape *)
};

static void forget_transitions(Heap *heap) {
  if (heap->recent_transitions) memset(heap->recent_transitions, 0, RECENT_TRANSITION_BYTES);
}

Shape *interned_search_transition(Heap *heap, const Shape *shape, const String *atom) {
  Shape *next = shape_find_transition(&heap->interned, shape, atom);
  if (!next) return NULL;
  if (heap->recent_transitions) return *recent_transition(heap, shape, atom) = next;
  if (++heap->transition_search_count % SEARCHES_BEFORE_CACHE == 0) {
    heap->recent_transitions = system_allocate(heap, RECENT_TRANSITION_BYTES);
    forget_transitions(heap);
  }
  return next;
}

void interned_close(Heap *heap) {
  system_free(heap, heap->recent_transitions, RECENT_TRANSITION_BYTES);
}

static void sign(Heap *heap, const Shape *shape) {
  static MakerSerial serial_count;  // atomic
  if (!heap->maker_serial) heap->maker_serial = ADD_RELAXED(serial_count, 1);
  STORE_RELAXED(*shape_maker(shape), heap->maker_serial);
}

// The isolate pays for a shape that it has made until its next major collection, which frees the
// shape if it was only wanted for a moment. Under a memory limit it then pays for what it keeps.
Shape *heap_add_transition(Isolate *isolate, Shape *shape, const String *atom) {
  Heap *heap = isolate->heap;
  Shape *next = shape_add_transition(&heap->interned, shape, atom);
  if (!next) return NULL;
  sign(heap, next);
  size_t size_bytes = shape_size_bytes(next->count);
  heap->interned_bytes += size_bytes;
  heap->owner_bytes += size_bytes;
  collector_charge_virtually(heap, size_bytes);
  return next;
}

Shape *interned_add_rationed_transition(Heap *heap, Shape *shape, const String *atom) {
  if (!shape_name_has_its_share(atom)) return heap_add_transition(heap->isolate, shape, atom);
  counter_increment(COUNTER_SHAPES_RATIONED);
  return NULL;
}

// ---- Collecting ----

// Out of memory it all stays where it is, which keeps it alive just as well.
static bool merge_inherited(Heap *heap) {
  if (!interned_set_add_all(&heap->interned, &heap->inherited)) return false;
  interned_set_clear(&heap->inherited);
  return true;
}

static void set_charge(Heap *heap, size_t size_bytes) {
  heap->owner_bytes += size_bytes - heap->interned_bytes;
  heap->interned_bytes = size_bytes;
}

void interned_begin_major(Heap *heap) {
  merge_inherited(heap);
  interned_set_unmark(&heap->interned);
  forget_transitions(heap);
  heap->last_shape_met = NULL;
  heap->has_run_while_marking = true;
}

void interned_meet(Heap *heap, InternedHandle handle) {
  if (LIKELY(interned_set_mark(&heap->interned, handle)) || interned_is_permanent(handle)) return;
  if (!interned_set_add(&heap->interned, handle)) heap->keeps_owners = true;
}

static void inherit(Heap *heap, Script *script) {
  if (!inherit_atoms(&heap->interned, script) || !inherit_shapes(&heap->interned, script)) {
    heap->keeps_owners = true;
  }
}

// Shapes are weighed while only those that the collection has met are marked.
void interned_finish_marking(Heap *heap) {
  types_meet_names(heap);
  if (!heap->keeps_owners) set_charge(heap, heap->limit_bytes ? interned_weigh_shapes(heap) : 0);
  if (!merge_inherited(heap)) heap->keeps_owners = true;
  if (heap->has_run_while_marking) owners_visit_unmet_scripts(heap, inherit);
}

void interned_drop_unmet(Heap *heap) {
  if (heap->keeps_owners) {
    // Some counts are missing, so no code may be flushed on the strength of this collection.
    heap->ages_code = false;
    return;
  }
  interned_set_drop_unmarked(&heap->interned);
  if (heap->limit_bytes) set_charge(heap, heap->interned_bytes + interned_weigh_atoms(heap));
}
