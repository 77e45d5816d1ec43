// The atom table is probed linearly and never more than half full.
//
// Writer:   whoever holds LOCK_ATOMS.
// Readers:  anyone, without a lock.
// Ordering: an entry's hash is released after its atom, and a new table after all its entries.
// Lifetime: a reader may still be in a replaced table, so it is kept. Sizes double, so together the
//           replaced tables are smaller than the current one.
#include "model/atom.h"

#include "base/memory.h"
#include "model/runtime.h"

enum { FIRST_CAPACITY = 1024, ATOM_LIMIT = 1 << 17, CHUNK_BYTES = 16 << 10 };

// Atoms are packed into chunks, since they are never freed.
typedef struct AtomChunk {
  struct AtomChunk *previous;
  size_t used_bytes;
  char bytes[CHUNK_BYTES];
} AtomChunk;

typedef struct AtomTable {
  uint32_t mask;
  uint32_t count;
  struct AtomTable *replaced;
  AtomChunk *chunk;
  String **atoms;
  uint32_t hashes[];  // 0 in a free entry. They stand apart so that a miss reads little.
} AtomTable;

String *atom_find_short(const ShortText *text, size_t length, uint32_t hash) {
  const AtomTable *table = LOAD_ACQUIRE(runtime.atoms.table);
  if (UNLIKELY(!table)) return NULL;
  for (uint32_t at = hash & table->mask;; at = (at + 1) & table->mask) {
    uint32_t found = LOAD_ACQUIRE(table->hashes[at]);
    if (!found) return NULL;
    if (found != hash) continue;
    String *atom = table->atoms[at];
    if (short_text_equal(text, length, atom)) return atom;
  }
}

String *atom_find(const char *bytes, size_t length, uint32_t hash) {
  if (length > SHORT_STRING_LENGTH) return NULL;
  ShortText text;
  short_text_load(&text, bytes, length, 0);
  return atom_find_short(&text, length, hash);
}

static void insert(AtomTable *table, String *atom) {
  uint32_t at = atom->hash & table->mask;
  while (table->hashes[at]) at = (at + 1) & table->mask;
  table->atoms[at] = atom;
  STORE_RELEASE(table->hashes[at], atom->hash);
  table->count++;
}

static AtomTable *table_with_room(void) {
  AtomTable *old = runtime.atoms.table;
  if (old && old->count <= old->mask / 2) return old;
  if (old && old->count >= ATOM_LIMIT) return NULL;
  size_t capacity = old ? ((size_t)old->mask + 1) * 2 : FIRST_CAPACITY;
  AtomTable *table = memory_allocate(
      MEMORY_ATOMS, sizeof(AtomTable) + capacity * (sizeof(uint32_t) + sizeof(String *)));
  if (!table) return NULL;
  table->mask = (uint32_t)capacity - 1;
  table->atoms = (String **)(table->hashes + capacity);
  if (old) {
    table->replaced = old;
    table->chunk = old->chunk;
    for (uint32_t at = 0; at <= old->mask; at++) {
      if (old->hashes[at]) insert(table, old->atoms[at]);
    }
  }
  STORE_RELEASE(runtime.atoms.table, table);
  return table;
}

static void *reserve(AtomTable *table, size_t size_bytes) {
  if (!table->chunk || table->chunk->used_bytes + size_bytes > CHUNK_BYTES) {
    AtomChunk *chunk = memory_allocate(MEMORY_ATOMS, sizeof(AtomChunk));
    if (!chunk) return NULL;
    chunk->previous = table->chunk;
    table->chunk = chunk;
  }
  table->chunk->used_bytes += size_bytes;
  return table->chunk->bytes + table->chunk->used_bytes - size_bytes;
}

static String *make_atom(const char *bytes, size_t length) {
  AtomTable *table = table_with_room();
  void *memory = table ? reserve(table, shared_string_size_bytes(length)) : NULL;
  if (!memory) return NULL;
  SharedPrefix prefix = {.atom_id = table->count + 1};
  String *atom = shared_string_place(memory, prefix, bytes, length);
  insert(table, atom);
  return atom;
}

String *atom_intern(const char *bytes, size_t length) {
  if (length > SHORT_STRING_LENGTH) return NULL;
  if (length == 0) bytes = "";
  uint32_t hash = string_hash_bytes(bytes, length);
  String *atom = atom_find(bytes, length, hash);
  if (atom) return atom;
  runtime_lock(LOCK_ATOMS);
  atom = atom_find(bytes, length, hash);
  if (!atom) atom = make_atom(bytes, length);
  runtime_unlock(LOCK_ATOMS);
  return atom;
}
