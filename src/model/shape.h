// A shape maps a table's keys to the slots that hold their values. Slots are numbered in the order
// in which the keys arrived. Other engines call this a hidden class, or a map.
//
// There are two kinds. A *shared shape* is process-wide and immutable, lives while something holds
// it (interned.h), and has only atoms as keys; tables that gained the same fields in the same order
// have the same one, so comparing a table's shape with a known one proves where its fields are. A
// *dictionary* is a shape that one table owns and changes, with keys of any type. Both have one
// layout, so one probe, one key-at-slot guard and one traversal serve both, and becoming a
// dictionary moves no value.
//
// A shape is a hash table with chaining. The buckets lie just below the Shape, at negative indexes,
// and the keys just above it:
//
//   buckets[-n] ... buckets[-1] | Shape | keys[0] ... keys[count - 1]
//
// A bucket, and each key's `next`, is a *link*: a slot plus one, or 0 at the end of the chain. Only
// FOR_EACH_IN_CHAIN follows links in C. The compiler's lowering emits the same probes.
#pragma once

#include "model/atom.h"

typedef struct Key {
  Payload as;
  uint32_t check;  // key_check() of its hash and tag
  uint32_t next;   // the link to the next key in the chain
} Key;

// The tag of a key whose value is nil and whose object has been freed. No lookup finds it. Its
// payload is the heap's; see heap/dead_keys.h.
enum { KEY_TAG_DEAD = 0x7f };
static_assert((int)KEY_TAG_DEAD > (int)TAG_UNRESOLVED, "no value has the tag of a dead key");

// Buckets are chosen by the low bits of a hash, so the check keeps the high ones.
enum { KEY_CHECK_TAG_MASK = 0xff };
static inline uint32_t key_check(uint32_t hash, Tag tag) {
  return (hash & ~(uint32_t)KEY_CHECK_TAG_MASK) | tag;
}
static inline Tag key_tag(const Key *key) { return (Tag)key->check; }

// Mixes the bits of a number or an address, by Fibonacci hashing (Knuth, volume 3, section 6.4).
#define KEY_HASH_MULTIPLIER 0x9e3779b97f4a7c15U
static inline uint32_t key_hash_bits(uint64_t bits) {
  return __builtin_bswap32((uint32_t)(bits * KEY_HASH_MULTIPLIER >> 32));
}

// A table with more keys than this is a dictionary.
enum { SHAPE_KEY_LIMIT = 64 };

// Feedback names shared shapes in 16 bits. No shape has id 0.
enum {
  SHAPE_ID_DICTIONARY = 1,
  SHAPE_ID_EMPTY = 2,
  SHAPE_ID_FROZEN_EMPTY = 3,
  // Every shared shape that has keys is from here on, so that feedback can tell one from a slot.
  SHAPE_ID_FIRST_COUNTED = SHAPE_KEY_LIMIT + 1,
  SHAPE_ID_LIMIT = 1 << 16
};

typedef struct Shape {
  uint16_t id;
  // Its count if it is shared and not frozen, and otherwise 0; see shape_has_field_at().
  uint8_t field_count;
  // Read-only tables have a family of shared shapes to themselves, which no store site records. So
  // a store that is guarded by a shape need not test TABLE_IS_READ_ONLY.
  bool is_frozen : 1;
  bool has_indexes : 1;        // a dictionary's: some positive integer may be among the keys
  bool has_doubtful_keys : 1;  // a dictionary's; see heap/dead_keys.h
  bool is_forwarding : 1;      // a dictionary that forwarders borrow; see heap/storage.h
  int32_t bucket_bits;         // minus the number of buckets, which is a power of two
  uint32_t count;
  uint32_t events;  // an EVENT_BIT for each metatable key among the keys, whatever its value
  // Never NULL. Only the dictionary of a type has entries in it. A shared type's is atomic.
  const struct LookupCache *lookup_cache;
  union {
    struct {
      uint32_t capacity;    // a dictionary's, for keys and for its table's slots
      uint32_t type_index;  // the heap's, if its table is a type
    };
    struct Shape *parent;  // a shared shape's: the one without its last key
  };
  Key keys[];
} Shape;

static inline bool shape_is_dictionary(const Shape *shape) {
  return shape->id == SHAPE_ID_DICTIONARY;
}

// The bucket for `hash`. Setting the high bits of the hash makes it a negative index in range.
static inline uint32_t *shape_bucket(const Shape *shape, uint32_t hash) {
  return (uint32_t *)shape + ((int32_t)hash | shape->bucket_bits);
}

// ---- Probes. Each returns a slot, or one of these. ----

enum {
  SLOT_ABSENT = -1,
  SLOT_UNKNOWN = -2,  // a quick probe cannot tell, and its caller must take a slower way
};

// NOLINTBEGIN(bugprone-macro-parentheses): `link` is the name of a new variable.
#define FOR_EACH_IN_CHAIN(link, shape, hash) \
  for (uint32_t link = *shape_bucket(shape, hash); link; link = (shape)->keys[link - 1].next)
// NOLINTEND(bugprone-macro-parentheses)

// `name` already has its hash.
static inline int32_t shape_find_string(const Shape *shape, const String *name) {
  uint32_t check = key_check(name->hash, TAG_STRING);
  FOR_EACH_IN_CHAIN(link, shape, name->hash) {
    const Key *key = &shape->keys[link - 1];
    if (key->check == check && LIKELY(string_equal(key->as.string, name))) return (int32_t)link - 1;
  }
  return SLOT_ABSENT;
}

// The same for fast paths, which must make no call. It compares no bytes, so it answers
// SLOT_UNKNOWN for a key that may be an equal string at another address.
static ALWAYS_INLINE int32_t shape_find_string_by_address(const Shape *shape, const String *name) {
  uint32_t check = key_check(name->hash, TAG_STRING);
  FOR_EACH_IN_CHAIN(link, shape, name->hash) {
    const Key *key = &shape->keys[link - 1];
    if (USUALLY(key->check == check)) {
      return LIKELY(key->as.string == name) ? (int32_t)link - 1 : SLOT_UNKNOWN;
    }
  }
  return SLOT_ABSENT;
}

// The key-at-slot guard, for a remembered `slot` that may be wrong.
static inline bool shape_has_string_at(const Shape *shape, const String *name, uint32_t slot) {
  return slot < shape->count && shape->keys[slot].as.string == name &&
         key_tag(&shape->keys[slot]) == TAG_STRING;
}

// The guard that shapes share if they have a name in the same slot, as those with a common prefix
// do. It passes no dictionary and no frozen shape, so it proves all that a store needs, as a
// comparison with one shape does.
static ALWAYS_INLINE bool shape_has_field_at(const Shape *shape, const String *name, size_t slot) {
  return slot < shape->field_count && shape->keys[slot].as.string == name;
}

// ---- Adding keys ----

// Appends a key that `shape` lacks and has room for, and returns its slot.
static inline uint32_t shape_append(Shape *shape, Payload key, Tag tag, uint32_t hash) {
  uint32_t *bucket = shape_bucket(shape, hash);
  uint32_t slot = shape->count++;
  shape->keys[slot] = (Key){key, key_check(hash, tag), *bucket};
  *bucket = slot + 1;
  return slot;
}

// What the key `name` adds to a shape's `events`. An event's name must be given as its atom.
static inline uint32_t shape_events_of(const String *name) {
  uint32_t event = string_atom_id(name) - event_atom_id(0);
  return event < EVENT_COUNT ? EVENT_BIT(event) : 0;
}

// ---- Shared shapes ----

static inline bool shape_id_is_counted(uint32_t id) { return id >= SHAPE_ID_FIRST_COUNTED; }

static inline InternedHandle shape_handle(const Shape *shape) {
  return interned_handle(INTERNED_SHAPE, shape->id);
}

// These three accept any shape, and do nothing for one that is not counted.
static inline void shape_id_retain(uint32_t id) {
  if (shape_id_is_counted(id)) interned_retain(interned_handle(INTERNED_SHAPE, id));
}
static inline void shape_id_release(uint32_t id) {
  if (shape_id_is_counted(id)) interned_release(interned_handle(INTERNED_SHAPE, id));
}
MUST_CHECK static inline bool shape_hold(InternedSet *holder, const Shape *shape) {
  return !shape_id_is_counted(shape->id) || interned_set_add(holder, shape_handle(shape));
}

size_t shape_size_bytes(uint32_t key_count);

// The shared shape with `atom` added to `shape`, if there is one just now, for `holder` to have.
Shape *shape_find_transition(InternedSet *holder, const Shape *shape, const String *atom);

// The same, made if need be. NULL past the limits, or out of memory. With no holder the result is
// permanent.
Shape *shape_add_transition(InternedSet *holder, Shape *shape, const String *atom);

// Whether so many shapes end in this name that a site which meets all kinds of table should make no
// more. A decoder with sixteen optional fields would otherwise make 65,536.
bool shape_name_has_its_share(const String *atom);

// For runtime_start() and interned.c.
bool shapes_start(void) MUST_CHECK;
void shape_destroy(void *item);
