// Making, finding and freeing atoms. interned.h has the table that they are found in.
#include "model/atom.h"

#include "base/memory.h"
#include "model/runtime.h"

// The runtime and the libraries have names of their own, which no setting may leave without room.
enum {
  DEFAULT_LIMIT = 1 << 18,
  LEAST_LIMIT = 1 << 10,
  GREATEST_LIMIT = (1 << INTERNED_ID_BITS) - 1,
};

typedef struct AtomKey {
  const char *bytes;
  size_t length;
  bool is_counted;  // if it has to be made
} AtomKey;

typedef struct ShortKey {
  const ShortText *text;
  size_t length;
} ShortKey;

static InternedTable *const table = &runtime.interned[INTERNED_ATOM];

static String *string_of(const Atom *atom) { return atom ? (String *)(atom + 1) : NULL; }

bool atoms_start(void) {
  size_t limit = runtime.options.atom_limit ? runtime.options.atom_limit : DEFAULT_LIMIT;
  return interned_start(INTERNED_ATOM, 1,
                        (uint32_t)MINIMUM(MAXIMUM(limit, LEAST_LIMIT), GREATEST_LIMIT));
}

// ---- Finding ----

static ALWAYS_INLINE bool matches_short(const void *atom, const void *key) {
  const ShortKey *wanted = key;
  return short_text_equal(wanted->text, wanted->length, (const String *)((const Atom *)atom + 1));
}

static bool matches(const void *atom, const void *key) {
  const AtomKey *wanted = key;
  const String *string = string_of(atom);
  return string->length == wanted->length && !memcmp(string->bytes, wanted->bytes, wanted->length);
}

String *atom_find_short(InternedSet *holder, const ShortText *text, size_t length, uint32_t hash) {
  return string_of(interned_find(table, holder, hash, matches_short, &(ShortKey){text, length}));
}

String *atom_find(InternedSet *holder, const char *bytes, size_t length, uint32_t hash) {
  return string_of(interned_find(table, holder, hash, matches, &(AtomKey){bytes, length}));
}

String *atom_retain_equal(const String *string) {
  if (!interned_may_exist(INTERNED_ATOM, string->hash)) return NULL;
  AtomKey key = {string->bytes, string->length};
  InternedHandle handle =
      interned_acquire(&(InternedRequest){INTERNED_ATOM, string->hash, &key, matches});
  return handle ? atom_of_handle(handle) : NULL;
}

String *atom_of_handle(InternedHandle handle) { return string_of(interned_item(handle)); }

// ---- Making and freeing ----

// Only a pattern is long, and its text may take far more than its compiled form. So that counts
// toward the limit on patterns.
static MemoryKind memory_kind_for(size_t length) {
  return length > SHORT_STRING_LENGTH ? MEMORY_PATTERNS : MEMORY_ATOMS;
}

static void *make(const void *key, uint32_t id) {
  const AtomKey *wanted = key;
  Atom *atom = memory_allocate(memory_kind_for(wanted->length), atom_size_bytes(wanted->length));
  if (!atom) return NULL;
  String *string = shared_string_place(&atom->prefix, (SharedPrefix){.atom_id = id}, wanted->bytes,
                                       wanted->length);
  if (wanted->is_counted) string->object.marks |= MARK_COUNTED;
  return atom;
}

String *atom_intern(InternedSet *holder, const char *bytes, size_t length, uint32_t hash) {
  AtomKey key = {length ? bytes : "", length, holder != NULL};
  String *atom = atom_find(holder, key.bytes, length, hash);
  if (atom) return atom;
  return string_of(
      interned_add(holder, &(InternedRequest){INTERNED_ATOM, hash, &key, matches, make}));
}

String *atom_intern_permanently(const char *bytes, size_t length) {
  return atom_intern(NULL, bytes, length, string_hash_bytes(bytes, length));
}

void atom_destroy(void *item) {
  Atom *atom = item;
  for (AtomPattern *pattern = atom->patterns, *next; pattern; pattern = next) {
    next = pattern->next;
    memory_free(MEMORY_PATTERNS, pattern, pattern->size_bytes);
  }
  size_t length = string_of(atom)->length, size_bytes = atom_size_bytes(length);
  if (runtime.options.stress & STRESS_LIFETIME) memory_scribble(atom, size_bytes);
  memory_free(memory_kind_for(length), atom, size_bytes);
}
