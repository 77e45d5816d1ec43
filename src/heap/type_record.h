// What the heap keeps for each type.
//
// A lookup goes from a metatable to the table that is its __index, from there to that table's
// metatable, and so on. So a type has two roles, and in each a parent: as a metatable, its __index;
// as a holder of names, its metatable. Before a lookup is cached its whole chain is linked, and a
// change follows the links the other way, to every cache that it can affect.
//
// Invariant: if a type is linked as a metatable, so is the rest of its chain, which ends within
// CHAIN_LIMIT holders. Only such a type has entries in L1 or L2. A chain may go on into shared
// tables, which have no records here; see shared_types.h.
#pragma once

#include "heap/l1.h"
#include "heap/storage.h"

enum {
  CHAIN_LIMIT = 64,
  VERSION_LIMIT = 32,  // a type that has lost its caches this often gets no new L1
  CHANGED_NAME_COUNT = 8,
};

typedef enum { AS_METATABLE, AS_HOLDER, ROLE_COUNT } Role;

typedef struct Type {
  Table *table;
  uint64_t version;  // unique in the isolate, and never reused
  struct Family {
    struct Type *first_child;  // of those whose parent it is in this role; they have the other
    struct Type *next_sibling, **link;
  } roles[ROLE_COUNT];
  size_t cost_bytes;           // what becoming a type added to the heap
  Table *canonical_forwarder;  // for the forwarders to this type, or NULL
  bool is_linked;              // as a metatable
  bool is_module_like;         // some holder in its chain is
  bool reaches_shared;         // its chain does
  bool uses_l2;                // under this version
  uint8_t versions_used;
  uint8_t next_changed;
  uint8_t change_counts[CHANGED_NAME_COUNT];
  uint32_t changed_names[CHANGED_NAME_COUNT];  // atom ids
} Type;

typedef struct L2Entry {
  uint64_t version;
  Payload value;
  uint32_t atom_id;
  Tag tag;
} L2Entry;

typedef struct Types {
  uint64_t last_version;
  L2Entry *l2;  // direct-mapped; allocated on demand
  uint32_t count;
  uint32_t capacity;
  Type *all[];  // by `type_index`
} Types;

// For a forwarder, that of its canonical forwarder.
static inline Type *type_of(const Heap *heap, const Table *table) {
  assert(table_is_type(table));
  return heap->types->all[table->shape->type_index];
}

static inline Value index_of(const Table *metatable) {
  return metatable_get(metatable, EVENT_INDEX);
}

// ---- type_caches.c. Every name is an atom. ----

L2Entry *l2_find(const Heap *heap, const Type *type, const String *name);

// Adds a result that is in neither cache to one of them, memory allowing.
void type_caches_add(Heap *heap, Type *type, const String *name, Value value);
void type_caches_forget(Heap *heap, Type *type, const String *name);
void type_caches_empty(Heap *heap, Type *type);
void type_caches_release(Heap *heap, const Type *type);
void type_caches_close(Heap *heap);

// ---- type_chains.c ----

// Makes every table of the chain a type and links them. Returns false if it did not.
bool type_link_chain(Heap *heap, Table *metatable, bool keeps_shapes);

// Gives `holder` a canonical forwarder and links that.
bool type_link_forwarders(Heap *heap, Table *holder, bool keeps_shapes);

// Whether the type changes this name too often for it to be worth caching.
bool type_has_variable(const Type *type, const String *name);
