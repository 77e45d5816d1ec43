// An atom is a short string that the whole process shares: a constant or a field name of some
// script. There is only one atom for each text, so two with different addresses are different
// strings.
//
// An atom lives while something holds it; interned.h explains that. Their number is limited, so
// everything must work, if more slowly, with a name that is not one. Each has a small id, by which
// lookup caches know it.
#pragma once

#include "model/interned.h"
#include "model/short_text.h"

// The metatable keys.
// clang-format off
#define EVENTS(X) \
  X(ADD, "__add") X(SUBTRACT, "__sub") X(MULTIPLY, "__mul") X(MODULO, "__mod") X(POWER, "__pow") \
  X(DIVIDE, "__div") X(FLOOR_DIVIDE, "__idiv") X(AND, "__band") X(OR, "__bor") X(XOR, "__bxor") \
  X(SHIFT_LEFT, "__shl") X(SHIFT_RIGHT, "__shr") X(NEGATE, "__unm") X(COMPLEMENT, "__bnot") \
  X(INDEX, "__index") X(NEW_INDEX, "__newindex") X(LENGTH, "__len") X(EQUAL, "__eq") \
  X(LESS, "__lt") X(LESS_EQUAL, "__le") X(CONCAT, "__concat") X(CALL, "__call") \
  X(CLOSE, "__close") X(GC, "__gc") X(MODE, "__mode") X(NAME, "__name") \
  X(METATABLE, "__metatable") X(TO_STRING, "__tostring") X(PAIRS, "__pairs") X(NEW, "__new")
// clang-format on

#define AS_ENUM(id, name) EVENT_##id,
typedef enum { EVENTS(AS_ENUM) EVENT_COUNT, EVENT_NONE = EVENT_COUNT } Event;
#undef AS_ENUM

#define EVENT_BIT(event) (1U << (event))

// The events are the first atoms, and exist before any other string.
static inline uint32_t event_atom_id(Event event) { return event + 1; }

// The head of a compiled pattern, which is freed with the atom of its text; see
// lib/pattern_cache.h.
typedef struct AtomPattern {
  struct AtomPattern *next;
  size_t size_bytes;
} AtomPattern;

// What stands in memory before an atom's String.
typedef struct Atom {
  AtomPattern *patterns;  // atomic
  uint32_t shape_count;   // the live shapes that have it as their last key; atomic
  SharedPrefix prefix;
} Atom;

static inline Atom *atom_of(const String *atom) { return (Atom *)atom - 1; }
static inline size_t atom_size_bytes(size_t length) {
  return sizeof(Atom) + string_size_bytes(length);
}

static inline InternedHandle atom_handle(const String *atom) {
  return interned_handle(INTERNED_ATOM, string_shared_prefix(atom)->atom_id);
}
String *atom_of_handle(InternedHandle handle);

// Each of these gives an atom that `holder` now has, or NULL. `hash` is string_hash_bytes() of the
// text. With no holder, only a permanent atom is found.

// These only search, as interned_find() does.
String *atom_find(InternedSet *holder, const char *bytes, size_t length, uint32_t hash);
String *atom_find_short(InternedSet *holder, const ShortText *text, size_t length, uint32_t hash);

// Makes the atom if need be, and so fails only at the limit or out of memory. Only a pattern is
// interned if it is long.
String *atom_intern(InternedSet *holder, const char *bytes, size_t length, uint32_t hash);
String *atom_intern_permanently(const char *bytes, size_t length);

// The atom that equals `string`, which has its hash; or NULL if there certainly is none. The caller
// must release it.
String *atom_retain_equal(const String *string);

// For runtime_start() and interned.c.
bool atoms_start(void) MUST_CHECK;
void atom_destroy(void *item);
