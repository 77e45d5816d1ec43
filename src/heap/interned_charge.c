// What a memory limit charges for the atoms and shapes that an isolate keeps alive. They belong to
// the process, but a few of the isolate's bytes can keep many of theirs: a slot in a table keeps an
// atom, and one table or one site keeps a chain of up to 64 shapes.
#include "heap/private.h"
#include "model/inheritance.h"
#include "model/shape_maker.h"

// About what the longest atom takes, with its id and its place in the index.
enum { ATOM_BYTES = 128 };

// The shapes that have been weighed so far.
typedef struct Weighing {
  InternedSet seen;
  size_t bytes;
  MakerSerial only_maker;  // unless it is 0, the shapes that others made weigh nothing
} Weighing;

// A shape keeps its parent and its last key. Out of memory, the rest of the chain is left out.
static void weigh_chain(Weighing *weighing, const Shape *shape) {
  for (; shape_id_is_counted(shape->id); shape = shape->parent) {
    if (interned_set_mark(&weighing->seen, shape_handle(shape))) return;
    if (!shape_hold(&weighing->seen, shape)) return;
    if (weighing->only_maker && weighing->only_maker != LOAD_RELAXED(*shape_maker(shape))) continue;
    weighing->bytes += shape_size_bytes(shape->count) + ATOM_BYTES;
  }
}

static void weigh_member(void *weighing, InternedHandle handle) {
  if (interned_kind(handle) == INTERNED_SHAPE) weigh_chain(weighing, interned_item(handle));
}

// Returns the bytes of the isolate's shapes that have not been weighed before.
static size_t weigh_held_shapes(Heap *heap, Weighing *weighing) {
  weighing->bytes = 0;
  interned_set_visit_marked(&heap->interned, weigh_member, weighing);
  return weighing->bytes;
}

// These are permanent, so no isolate keeps them alive.
static void pass_over_libraries(Weighing *weighing) {
  for (size_t i = 0; i < COUNT_OF(runtime.libraries.shapes); i++) {
    const Shape *shape = LOAD_ACQUIRE(runtime.libraries.shapes[i]);
    if (shape) weigh_chain(weighing, shape);
  }
}

static void hold_shapes_of_own_script(void *holder, Script *script) {
  runtime_lock(LOCK_SCRIPTS);
  bool is_own = script_holder_count(script) == 1;
  runtime_unlock(LOCK_SCRIPTS);
  if (is_own) (void)!inherit_shapes(holder, script);
}

static void count_atom(void *count, InternedHandle handle) {
  *(size_t *)count += interned_kind(handle) == INTERNED_ATOM;
}

// A script's size includes its atoms. Rather than find out which of the held atoms those are, this
// charges for as many as the scripts cannot account for. So it is short by their size at most.
size_t interned_weigh_atoms(const Heap *heap) {
  size_t atom_count = 0;
  interned_set_visit_marked(&heap->interned, count_atom, &atom_count);
  size_t script_bytes = heap->owner_bytes - heap->zone_bytes - heap->interned_bytes;
  size_t atom_bytes = atom_count * ATOM_BYTES;
  return atom_bytes - MINIMUM(atom_bytes, script_bytes);
}

// Other isolates may have left their shapes in a script's feedback. They must not be able to use up
// this one's limit so, and therefore it pays only for those that it made itself.
size_t interned_weigh_shapes(Heap *heap) {
  Weighing weighing = {0};
  pass_over_libraries(&weighing);
  size_t bytes = weigh_held_shapes(heap, &weighing);
  if (heap->maker_serial) {
    owners_visit_kept_scripts(heap, hold_shapes_of_own_script, &heap->interned);
    weighing.only_maker = heap->maker_serial;
    bytes += weigh_held_shapes(heap, &weighing);
  }
  interned_set_clear(&weighing.seen);
  return bytes;
}
