// The caches of a type's lookups. Local and shared types have the same ones, under the same rules,
// and differ only in where memory comes from and in who tells them of a change.
//
// L1 is the type's own, and is laid out in model/lookup_cache.h. L2 is the isolate's, has a fixed
// size, and takes what L1 refuses. Every name in either is an atom.
//
// A cached result holds for one *version* of its type, and no version is used twice. An L1 is made
// for one version and bears it, and the type's version is that of the L1 that its shape points to.
// So the load that starts a probe of L1 has already chosen the current version, and the probe
// compares nothing more. An entry of L2 counts only if it bears the same version as that L1. One
// store, of an empty L1 with a new version, therefore voids both caches in every isolate.
//
// A type that changes too often is refused L1, since filling it again costs more than it saves. No
// such refusal is final. A type that has had enough lookups in L2, with no change among them, is
// *renewed*: it gets a new version, and the names that are in use now fill its L1.
#pragma once

#include "heap/l1.h"
#include "heap/private.h"

enum {
  VERSION_LIMIT = 32,   // a type that has lost its caches to this many changes is refused L1
  QUIET_LOOKUPS = 256,  // until it has had this many lookups with no change
  // An L1 that had no room is renewed after this many lookups of what it refused. The wait doubles
  // each time, up to a limit, because the names that fill it may all be in use.
  CROWDED_LOOKUPS = 1024,
  CROWDED_DOUBLING_LIMIT = 6,
};

// In a shared type, any reading isolate may update `l2_names` and `refused_lookups`. The rest is
// written under LOCK_ZONES. All but the first three fields are atomic.
typedef struct TypeCaches {
  TypeHead head;
  Table *table;
  bool is_shared;
  uint8_t versions_used;     // by changes, since it was last renewed
  uint8_t wait_doublings;    // of CROWDED_LOOKUPS
  uint32_t refused_lookups;  // since the last change; an approximate count
  // A bit, chosen by its hash, for each name that any isolate has put in L2 under this version.
  uint64_t l2_names;
  EmptyLookupCache empty_l1;  // its L1 while it has no entries, so a new version needs no memory
} TypeCaches;
static_assert(offsetof(TypeCaches, head) == 0, "machine code finds it there");

typedef struct L2Entry {
  uint64_t version;  // 0 in a free entry
  Payload value;
  uint32_t atom_id;
  Tag tag;
  uint8_t hits;  // that the type has not been told of yet
} L2Entry;

// Gives `table`, which is a dictionary, its first version. For a shared table the caller holds
// LOCK_ZONES, as it does for the next four functions.
void type_caches_open(Heap *heap, TypeCaches *type, Table *table);

// For a type that nothing can reach. `heap` may be NULL for a shared one, here and in the next.
void type_caches_close(Heap *heap, TypeCaches *type);

// Voids every entry, because the chain has changed.
void type_caches_invalidate(Heap *heap, TypeCaches *type);

// Voids the entries of one name in a local type, and perhaps the others with them.
void type_caches_forget(Heap *heap, TypeCaches *type, CachedName name);

// False proves that no isolate has the name in either cache.
bool type_caches_may_hold(const TypeCaches *type, CachedName name);

// Adds a result that is in neither cache to one of them, memory allowing.
void type_caches_add(Heap *heap, TypeCaches *type, const String *name, Value value);

// The name's entry for the version of `l1`, or NULL.
L2Entry *l2_find(const Heap *heap, const LookupCache *l1, CachedName name);

// The value of an entry that was found. Using it counts toward renewal, so this may replace L1.
Value l2_use(Heap *heap, TypeCaches *type, L2Entry *entry);

void l2_free(Heap *heap);
