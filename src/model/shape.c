// Shared shapes form a tree. Each is its parent's keys and one more, and the step from the parent
// to it is a *transition*. interned.h has the table in which a transition is found, by the parent
// and the key.
#include "model/shape.h"

#include "base/counters.h"
#include "base/memory.h"
#include "model/runtime.h"
#include "model/shape_maker.h"

enum {
  LEAST_LIMIT = 1 << 9,  // the libraries need about half of this
  GREATEST_LIMIT = SHAPE_ID_LIMIT - SHAPE_ID_FIRST_COUNTED,
  // A name's share is this fraction of the ids that are free.
  FREE_IDS_PER_SHARE = 256,
};

typedef struct Transition {
  Shape *parent;
  const String *atom;
} Transition;

static InternedTable *const table = &runtime.interned[INTERNED_SHAPE];

// ---- Memory ----

// Many tables share a shape, so its buckets are generous.
static size_t bucket_count_for(uint32_t key_count) {
  size_t count = 2;
  while (count < 2UL * key_count) count *= 2;
  return count;
}

size_t shape_size_bytes(uint32_t key_count) {
  return bucket_count_for(key_count) * sizeof(uint32_t) + sizeof(Shape) + key_count * sizeof(Key) +
         sizeof(MakerSerial);
}

// A shape with room for that many keys, and none yet.
static Shape *allocate(uint32_t id, uint32_t key_count) {
  uint32_t *buckets = memory_allocate(MEMORY_SHAPES, shape_size_bytes(key_count));
  if (!buckets) return NULL;
  size_t bucket_count = bucket_count_for(key_count);
  Shape *shape = (Shape *)(buckets + bucket_count);
  shape->id = (uint16_t)id;
  shape->bucket_bits = -(int32_t)bucket_count;
  shape->lookup_cache = runtime.empty_lookup_cache;
  return shape;
}

static String *last_key(const Shape *shape) { return shape->keys[shape->count - 1].as.string; }

static void append_atom(Shape *shape, String *atom) {
  shape_append(shape, (Payload){.string = atom}, TAG_STRING, atom->hash);
  shape->events |= shape_events_of(atom);
}

static void *make(const void *key, uint32_t id) {
  const Transition *transition = key;
  Shape *parent = transition->parent, *shape = allocate(id, parent->count + 1);
  if (!shape) return NULL;
  shape->is_frozen = parent->is_frozen;
  shape->parent = parent;
  for (uint32_t slot = 0; slot < parent->count; slot++) {
    append_atom(shape, parent->keys[slot].as.string);
  }
  append_atom(shape, (String *)transition->atom);
  shape->field_count = shape->is_frozen ? 0 : (uint8_t)shape->count;
  shape_id_retain(parent->id);
  interned_retain(atom_handle(transition->atom));
  ADD_RELAXED(atom_of(transition->atom)->shape_count, 1);
  return shape;
}

// Freeing a shape may free its parent in turn, but no deeper than SHAPE_KEY_LIMIT.
void shape_destroy(void *item) {
  Shape *shape = item;
  const String *atom = last_key(shape);
  uint32_t parent_id = shape->parent->id;
  size_t size_bytes = shape_size_bytes(shape->count);
  uint32_t *buckets = (uint32_t *)shape + shape->bucket_bits;
  if (runtime.options.stress & STRESS_LIFETIME) memory_scribble(buckets, size_bytes);
  memory_free(MEMORY_SHAPES, buckets, size_bytes);
  ADD_RELAXED(atom_of(atom)->shape_count, -1U);
  interned_release(atom_handle(atom));
  shape_id_release(parent_id);
}

// ---- Transitions ----

static ALWAYS_INLINE uint32_t hash_of(const Shape *parent, const String *atom) {
  return atom->hash + parent->id * (uint32_t)(KEY_HASH_MULTIPLIER >> 32);
}

static ALWAYS_INLINE bool matches(const void *item, const void *key) {
  const Transition *transition = key;
  const Shape *shape = item;
  return shape->parent == transition->parent && last_key(shape) == transition->atom;
}

Shape *shape_find_transition(InternedSet *holder, const Shape *shape, const String *atom) {
  return interned_find(table, holder, hash_of(shape, atom), matches,
                       &(Transition){(Shape *)shape, atom});
}

Shape *shape_add_transition(InternedSet *holder, Shape *shape, const String *atom) {
  assert(!shape_is_dictionary(shape) && string_atom_id(atom));
  Shape *next = shape_find_transition(holder, shape, atom);
  if (next || shape->count >= SHAPE_KEY_LIMIT) return next;
  return interned_add(holder, &(InternedRequest){INTERNED_SHAPE, hash_of(shape, atom),
                                                 &(Transition){shape, atom}, matches, make});
}

// The share shrinks as the ids run out, so however many names want all that they can get, they
// leave some for the next (Choudhury and Hahne, "Dynamic queue length thresholds for shared-memory
// packet switches", 1998).
bool shape_name_has_its_share(const String *atom) {
  uint32_t free_count = table->limit - LOAD_RELAXED(table->live_count);
  return LOAD_RELAXED(atom_of(atom)->shape_count) > free_count / FREE_IDS_PER_SHARE;
}

// ---- Starting ----

static bool start_empty(Shape **empty, uint32_t id) {
  if (!*empty) *empty = allocate(id, 0);
  if (*empty) (*empty)->is_frozen = id == SHAPE_ID_FROZEN_EMPTY;
  return *empty;
}

bool shapes_start(void) {
  size_t limit = runtime.options.shape_limit ? runtime.options.shape_limit : GREATEST_LIMIT;
  limit = MINIMUM(MAXIMUM(limit, LEAST_LIMIT), GREATEST_LIMIT);
  if (!interned_start(INTERNED_SHAPE, SHAPE_ID_FIRST_COUNTED, (uint32_t)limit) ||
      !start_empty(&runtime.shapes.empty, SHAPE_ID_EMPTY) ||
      !start_empty(&runtime.shapes.frozen_empty, SHAPE_ID_FROZEN_EMPTY)) {
    return false;
  }
  runtime.shapes.only_index =
      shape_add_transition(NULL, runtime.shapes.empty, runtime.strings.events[EVENT_INDEX]);
  return runtime.shapes.only_index;
}
