// What the heap keeps for each local type.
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

#include "heap/storage.h"
#include "heap/type_caches.h"

enum { CHAIN_LIMIT = 64, CHANGED_NAME_COUNT = 8 };

// A name that a holder keeps changing, such as a counter, is a *variable*. It is not cached through
// that holder, so a store to it disturbs no heir. It is cached again once it has been looked up
// VARIABLE_LOOKUPS times with no change. That wait doubles each time that this proves a mistake.
enum { CHANGES_OF_VARIABLE = 3, VARIABLE_LOOKUPS = 1024, VARIABLE_DOUBLING_LIMIT = 5 };

typedef struct ChangedName {
  uint32_t atom_id;
  uint16_t lookups_left;  // until it stops being a variable; 0 if it is none
  uint8_t change_count;   // leaving out the changes that it had as a variable
} ChangedName;

typedef enum { AS_METATABLE, AS_HOLDER, ROLE_COUNT } Role;

typedef struct Type {
  struct Family {
    struct Type *first_child;  // of those whose parent it is in this role; they have the other
    struct Type *next_sibling, **link;
  } roles[ROLE_COUNT];
  size_t cost_bytes;           // what becoming a type added to the heap
  Table *canonical_forwarder;  // for the forwarders to this type, or NULL
  bool is_linked;              // as a metatable
  bool reaches_shared;         // its chain does
  uint8_t next_changed;        // the oldest of `changed_names`
  ChangedName changed_names[CHANGED_NAME_COUNT];
  TypeCaches caches;
} Type;

typedef struct Types {
  uint64_t last_version;
  L2Entry *l2;  // direct-mapped; allocated on demand
  uint32_t count;
  uint32_t capacity;
  bool has_withdrawn_stand_ins;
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

// The table that is the only entry of `metatable`, if that can become a forwarder to it.
static ALWAYS_INLINE Table *forwarded_holder(const Table *metatable) {
  const Shape *shape = metatable->shape;
  bool is_plain = shape->events == EVENT_BIT(EVENT_INDEX) && shape->count == 1 &&
                  !shape_is_dictionary(shape) && !metatable->metatable &&
                  !(metatable->object.marks & MARK_HAS_BLOCKS);
  if (!is_plain || *cell_tag(metatable->slots, 0) != TAG_TABLE) return NULL;
  Table *holder = metatable->slots[0].table;
  return holder->flags & TABLE_IS_READ_ONLY ? NULL : holder;
}

static ALWAYS_INLINE Table *canonical_forwarder_of(const Heap *heap, const Table *holder) {
  return table_is_type(holder) ? type_of(heap, holder)->canonical_forwarder : NULL;
}

// Counted in a table's `lookup_count`. Making a type costs about as much as this many walks.
enum { LOOKUPS_BEFORE_TYPE = 32 };

static inline bool type_is_due(Table *table) {
  return ++table->lookup_count >= LOOKUPS_BEFORE_TYPE;
}

// ---- type_chains.c ----

// Makes room in `heap->types`, which may not exist yet, for one more.
bool types_reserve(Heap *heap) MUST_CHECK;

// Makes every table of the chain a type and links them. Returns false if it did not.
bool type_link_chain(Heap *heap, Table *metatable, bool keeps_shapes);

// Gives `holder` a canonical forwarder and links that.
bool type_link_forwarders(Heap *heap, Table *holder, bool keeps_shapes);

// Whether the name is a variable of the holder. If so, this counts as one lookup of it.
bool type_looks_up_variable(Type *holder, const String *name);
