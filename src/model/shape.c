// Shared shapes form a tree, whose edges are transitions.
//
// Writer:   whoever holds LOCK_SHAPES.
// Readers:  anyone, without a lock.
// Ordering: a transition's atom is released after its shape, and a new table after its entries.
// Lifetime: immortal. A replaced table of transitions is kept, since a reader may be in it.
#include "model/shape.h"

#include "base/memory.h"
#include "model/runtime.h"

enum { SHAPES_BYTE_LIMIT = 16 << 20 };

typedef struct Transition {
  const String *atom;  // NULL in a free entry
  Shape *shape;
} Transition;

// Probed linearly, and never more than half full.
typedef struct ShapeTransitions {
  uint32_t mask;
  uint32_t count;
  struct ShapeTransitions *replaced;
  Transition entries[];
} ShapeTransitions;

Shape *shape_find_transition(const Shape *shape, const String *atom) {
  const ShapeTransitions *table = LOAD_ACQUIRE(shape->transitions);
  if (!table) return NULL;
  for (uint32_t at = atom->hash & table->mask;; at = (at + 1) & table->mask) {
    const String *found = LOAD_ACQUIRE(table->entries[at].atom);
    if (found == atom) return table->entries[at].shape;
    if (!found) return NULL;
  }
}

static void insert_transition(ShapeTransitions *table, Transition transition) {
  uint32_t at = transition.atom->hash & table->mask;
  while (table->entries[at].atom) at = (at + 1) & table->mask;
  table->entries[at].shape = transition.shape;
  STORE_RELEASE(table->entries[at].atom, transition.atom);
  table->count++;
}

static bool reserve_transition(Shape *shape) {
  ShapeTransitions *old = shape->transitions;
  if (old && old->count <= old->mask / 2) return true;
  size_t capacity = old ? ((size_t)old->mask + 1) * 2 : 2;
  ShapeTransitions *table =
      memory_allocate(MEMORY_SHAPES, sizeof(ShapeTransitions) + capacity * sizeof(Transition));
  if (!table) return false;
  table->mask = (uint32_t)capacity - 1;
  table->replaced = old;
  for (uint32_t at = 0; old && at <= old->mask; at++) {
    if (old->entries[at].atom) insert_transition(table, old->entries[at]);
  }
  STORE_RELEASE(shape->transitions, table);
  return true;
}

// A shape with the next id and no keys yet. Many tables share it, so its buckets are generous.
static Shape *allocate_shape(uint32_t key_count) {
  int32_t bucket_count = 2;
  while ((uint32_t)bucket_count < key_count * 2) bucket_count *= 2;
  size_t bucket_bytes = (size_t)bucket_count * sizeof(uint32_t);
  char *memory =
      memory_allocate(MEMORY_SHAPES, bucket_bytes + sizeof(Shape) + key_count * sizeof(Key));
  if (!memory) return NULL;
  Shape *shape = (Shape *)(memory + bucket_bytes);
  shape->id = (uint16_t)runtime.shapes.count;
  shape->bucket_bits = -bucket_count;
  shape->lookup_cache = runtime.empty_lookup_cache;
  return shape;
}

static void publish(Shape *shape) {
  STORE_RELEASE(runtime.shapes.by_id[shape->id], shape);
  STORE_RELAXED(runtime.shapes.count, shape->id + 1U);
}

static void append_atom(Shape *shape, String *atom) {
  shape_append(shape, (Payload){.string = atom}, TAG_STRING, atom->hash);
  shape->events |= shape_events_of(atom);
}

static Shape *make_transition(Shape *parent, String *atom) {
  if (runtime.shapes.count >= SHAPE_ID_LIMIT) return NULL;
  if (memory_in_use_bytes(MEMORY_SHAPES) >= SHAPES_BYTE_LIMIT) return NULL;
  Shape *shape = reserve_transition(parent) ? allocate_shape(parent->count + 1) : NULL;
  if (!shape) return NULL;
  shape->is_frozen = parent->is_frozen;
  for (uint32_t slot = 0; slot < parent->count; slot++) {
    append_atom(shape, parent->keys[slot].as.string);
  }
  append_atom(shape, atom);
  publish(shape);
  insert_transition(parent->transitions, (Transition){atom, shape});
  return shape;
}

Shape *shape_add_transition(Shape *shape, String *atom) {
  assert(!shape_is_dictionary(shape) && string_atom_id(atom));
  Shape *next = shape_find_transition(shape, atom);
  if (next || shape->count >= SHAPE_KEY_LIMIT) return next;
  if (LOAD_RELAXED(runtime.shapes.count) >= SHAPE_ID_LIMIT) return NULL;
  runtime_lock(LOCK_SHAPES);
  next = shape_find_transition(shape, atom);
  if (!next) next = make_transition(shape, atom);
  runtime_unlock(LOCK_SHAPES);
  return next;
}

bool shapes_start(void) {
  runtime.shapes.count = MAXIMUM(runtime.shapes.count, SHAPE_ID_EMPTY);
  while (runtime.shapes.count <= SHAPE_ID_FROZEN_EMPTY) {
    Shape *empty = allocate_shape(0);
    if (!empty) return false;
    empty->is_frozen = empty->id == SHAPE_ID_FROZEN_EMPTY;
    publish(empty);
  }
  return true;
}
