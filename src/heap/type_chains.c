// How tables become types, and how a change to one reaches those that inherit from it, its *heirs*.
// type_record.h describes the links that it follows.
#include "base/counters.h"
#include "heap/copies.h"
#include "heap/type_record.h"

enum { LOOKUPS_AFTER_REFUSAL = 128 };  // more, before a chain that was not linked is tried again

// ---- Links ----

static void link_to(Type *child, Role role, Type *parent) {
  struct Family *family = &child->roles[role];
  if (family->link) return;
  family->link = &parent->roles[!role].first_child;
  family->next_sibling = *family->link;
  if (family->next_sibling) family->next_sibling->roles[role].link = &family->next_sibling;
  *family->link = child;
}

static void unlink_from_parent(Type *type, Role role) {
  struct Family *family = &type->roles[role];
  if (!family->link) return;
  *family->link = family->next_sibling;
  if (family->next_sibling) family->next_sibling->roles[role].link = family->link;
  family->link = NULL;
}

// ---- Changes ----

// Takes the type in that role, and all below it, out of their chains.
static void detach(Heap *heap, Type *type, Role role) {
  unlink_from_parent(type, role);
  if (role == AS_METATABLE) {
    type->is_linked = false;
    type_caches_invalidate(heap, &type->caches);
  }
  for (Type *child; (child = type->roles[role].first_child);) detach(heap, child, (Role)!role);
}

static void forget_name(Heap *heap, const Type *holder, CachedName name) {
  Type *type = holder->roles[AS_HOLDER].first_child;
  for (; type; type = type->roles[AS_METATABLE].next_sibling) {
    type_caches_forget(heap, &type->caches, name);
    const Type *heir = type->roles[AS_METATABLE].first_child;
    for (; heir; heir = heir->roles[AS_HOLDER].next_sibling) forget_name(heap, heir, name);
  }
}

static ChangedName *find_changed_name(Type *type, uint32_t atom_id) {
  for (int i = 0; i < CHANGED_NAME_COUNT; i++) {
    if (type->changed_names[i].atom_id == atom_id) return &type->changed_names[i];
  }
  return NULL;
}

bool type_looks_up_variable(Type *holder, const String *name) {
  ChangedName *changed = find_changed_name(holder, string_atom_id(name));
  if (!changed || !changed->lookups_left) return false;
  changed->lookups_left--;
  return true;
}

// Returns whether the name was a variable already, so that no heir has it cached through `holder`.
static bool count_change(Type *holder, uint32_t atom_id) {
  ChangedName *changed = find_changed_name(holder, atom_id);
  if (!changed) {
    changed = &holder->changed_names[holder->next_changed++ % CHANGED_NAME_COUNT];
    *changed = (ChangedName){.atom_id = atom_id};
  }
  bool was_variable = changed->lookups_left != 0;
  if (!was_variable) {
    changed->change_count =
        MINIMUM(changed->change_count + 1, CHANGES_OF_VARIABLE + VARIABLE_DOUBLING_LIMIT);
    if (changed->change_count < CHANGES_OF_VARIABLE) return false;
    counter_increment(COUNTER_LEFT_L1_VARIABLE);
  }
  static_assert(VARIABLE_LOOKUPS << VARIABLE_DOUBLING_LIMIT <= UINT16_MAX, "the wait fits");
  changed->lookups_left = VARIABLE_LOOKUPS << (changed->change_count - CHANGES_OF_VARIABLE);
  return was_variable;
}

void type_name_changed(Heap *heap, Table *table, const String *name) {
  table_stop_forwarding(table);
  if (!table_is_type(table)) return;
  Type *type = type_of(heap, table);
  if (name == runtime.strings.events[EVENT_INDEX]) detach(heap, type, AS_METATABLE);
  if (!type->roles[AS_HOLDER].first_child) return;
  // Only atoms are cached, but an equal string names the same entry.
  const String *atom = string_atom_id(name) ? name : atom_retain_equal(name);
  if (!atom) return;
  if (!count_change(type, string_atom_id(atom))) forget_name(heap, type, cached_name(atom));
  if (!string_atom_id(name)) interned_release(atom_handle(atom));
}

void type_chain_changed(Heap *heap, Table *table) {
  table_stop_forwarding(table);
  if (!table_is_type(table)) return;
  Type *type = type_of(heap, table);
  detach(heap, type, AS_METATABLE);
  detach(heap, type, AS_HOLDER);
}

static void forget_patched_names(Heap *heap, TypeCaches *type, uint64_t first) {
  const Sharing *sharing = &runtime.sharing;
  bool are_all_kept = sharing->patched_name_count - first <= PATCHED_NAMES_KEPT;
  for (uint64_t i = first; i < sharing->patched_name_count; i++) {
    CachedName name = sharing->patched_names[i % PATCHED_NAMES_KEPT];
    if (!are_all_kept || cached_name_is_index(name)) {
      type_caches_invalidate(heap, type);
      return;
    }
    type_caches_forget(heap, type, name);
  }
}

// Shared tables have no links to their local heirs, so every type that has a shared base is asked.
void types_forget_patched_names(Heap *heap, uint64_t first) {
  for (uint32_t i = 0; heap->types && i < heap->types->count; i++) {
    Type *type = heap->types->all[i];
    if (type->reaches_shared) forget_patched_names(heap, &type->caches, first);
  }
}

// ---- Birth and death ----

// The metatable {__index = holder} that all of the holder's forwarders borrow their shape from. It
// has the layout of a table but is no object, so no program or collector ever sees it.
typedef struct CanonicalForwarder {
  Table table;
  Payload cells[2];  // the tag, then the payload
  uint32_t buckets[2];
  union {
    Shape shape;
    char shape_and_key[sizeof(Shape) + sizeof(Key)];
  };
} CanonicalForwarder;

static size_t types_size_bytes(size_t capacity) {
  return sizeof(Types) + capacity * sizeof(Type *);
}

bool types_reserve(Heap *heap) {
  Types *old = heap->types;
  if (old && old->count < old->capacity) return true;
  uint32_t capacity = old ? 2 * old->capacity : 4;
  Types *types = system_resize(heap, old, old ? types_size_bytes(old->capacity) : 0,
                               types_size_bytes(capacity));
  if (!types) return false;
  if (!old) *types = (Types){0};
  types->capacity = capacity;
  heap->types = types;
  return true;
}

// NULL out of memory.
static Type *allocate_record(Heap *heap) {
  return types_reserve(heap) ? heap_block_allocate(heap->isolate, sizeof(Type)) : NULL;
}

// `bytes_before` is the size of the heap before anything was done for it.
static void add_record(Heap *heap, Table *table, Type *type, size_t bytes_before) {
  Types *types = heap->types;
  *type = (Type){0};
  type_caches_open(heap, &type->caches, table);
  type->cost_bytes = heap->bytes - MINIMUM(bytes_before, heap->bytes);
  heap->type_bytes += type->cost_bytes;
  table->shape->type_index = types->count;
  types->all[types->count++] = type;
  table->flags |= TABLE_IS_TYPE;
}

static bool has_own_record(const Heap *heap, const Table *table) {
  return table_is_type(table) && type_of(heap, table)->caches.table == table;
}

// A failure leaves the table as it was. A stand-in that stopped forwarding and did not become a
// type would have lost TABLE_IS_TYPE, which is what keeps stores out of it when it is lent.
static bool make_type(Heap *heap, Table *table) {
  if (has_own_record(heap, table)) return true;
  size_t bytes_before = heap->bytes;
  Type *type = allocate_record(heap);
  if (!type) return false;
  const Table *canonical_forwarder =
      table_is_type(table) ? type_of(heap, table)->caches.table : NULL;
  table_stop_forwarding(table);
  if (shape_is_dictionary(table->shape) || table_make_dictionary(heap, table, 0)) {
    add_record(heap, table, type, bytes_before);
    return true;
  }
  if (canonical_forwarder) table_start_forwarding(table, canonical_forwarder);
  heap_block_free(heap->isolate, type, sizeof *type);
  return false;
}

static bool make_canonical_forwarder(Heap *heap, Type *holder) {
  size_t bytes_before = heap->bytes;
  CanonicalForwarder *canonical_forwarder =
      heap_block_allocate(heap->isolate, sizeof *canonical_forwarder);
  if (!canonical_forwarder) return false;
  *canonical_forwarder = (CanonicalForwarder){
      .table = {.shape = &canonical_forwarder->shape, .slots = &canonical_forwarder->cells[1]},
      .shape = {.id = SHAPE_ID_DICTIONARY,
                .bucket_bits = -(int32_t)COUNT_OF(canonical_forwarder->buckets),
                .events = EVENT_BIT(EVENT_INDEX),
                .lookup_cache = runtime.empty_lookup_cache,
                .is_forwarding = true,
                .capacity = 1}};
  String *key = runtime.strings.events[EVENT_INDEX];
  shape_append(&canonical_forwarder->shape, (Payload){.string = key}, TAG_STRING, key->hash);
  cell_store(canonical_forwarder->table.slots, 0, value_table(holder->caches.table));
  Type *type = allocate_record(heap);
  if (type) {
    add_record(heap, &canonical_forwarder->table, type, bytes_before);
    holder->canonical_forwarder = &canonical_forwarder->table;
    return true;
  }
  heap_block_free(heap->isolate, canonical_forwarder, sizeof *canonical_forwarder);
  return false;
}

// A type's heirs refer to it, so when it is freed they are dead too, though perhaps not yet swept.
// They are only unlinked, and their caches are left for their own release.
void type_release(Heap *heap, Table *table) {
  Type *type = type_of(heap, table);
  if (type->canonical_forwarder) {
    type_release(heap, type->canonical_forwarder);
    heap_block_free(heap->isolate, type->canonical_forwarder, sizeof(CanonicalForwarder));
  }
  type_caches_close(heap, &type->caches);
  for (Role role = 0; role < ROLE_COUNT; role++) {
    unlink_from_parent(type, role);
    for (Type *child; (child = type->roles[role].first_child);) {
      unlink_from_parent(child, (Role)!role);
    }
  }
  Types *types = heap->types;
  Type *last = types->all[table->shape->type_index] = types->all[--types->count];
  last->caches.table->shape->type_index = table->shape->type_index;
  heap->type_bytes -= type->cost_bytes;
  heap_block_free(heap->isolate, type, sizeof *type);
}

void types_close(Heap *heap) {
  if (!heap->types) return;
  l2_free(heap);
  system_free(heap, heap->types, types_size_bytes(heap->types->capacity));
}

// ---- Linking a chain ----

// Metatables are at the even places, and holders at the odd ones.
typedef struct Chain {
  Table *tables[2 * CHAIN_LIMIT];
  size_t length;
  bool has_new_types;
  bool reaches_shared;  // the tables from there on are left out
} Chain;

// Every store to a type is slow, so the globals never become one.
static bool can_be_type(const Heap *heap, const Table *table) {
  Value globals = table_get_integer(heap->isolate->registry.as.table, LUA_RIDX_GLOBALS);
  return globals.tag != TAG_TABLE || globals.as.table != table;
}

// Appends the chain from `table` on. False if lookups through it are not to be cached. If it must
// keep shapes, it stops at a blank, which is sure to be a new type.
static bool read_chain(const Heap *heap, Table *table, Chain *chain, bool keeps_shapes) {
  chain->has_new_types = false;
  while (table && !(table->flags & TABLE_IS_READ_ONLY)) {
    if (table_is_blank(table)) {
      if (keeps_shapes) return chain->has_new_types = true;
      if (!copies_fill(heap->isolate, table)) return false;
    }
    bool is_too_long = chain->length == COUNT_OF(chain->tables);
    if (is_too_long || !can_be_type(heap, table)) {
      counter_increment(is_too_long ? COUNTER_LEFT_L1_DEPTH : COUNTER_LEFT_L1_GLOBALS);
      return false;
    }
    chain->has_new_types |= !has_own_record(heap, table);
    chain->tables[chain->length] = table;
    if (chain->length++ % 2 == AS_HOLDER) {
      table = table->metatable;
    } else {
      Value index = index_of(table);
      table = index.tag == TAG_TABLE ? index.as.table : NULL;
    }
  }
  chain->reaches_shared = table != NULL;
  return true;
}

// The first table is NULL if it is to be the canonical forwarder of the second.
static bool make_types(Heap *heap, Chain *chain) {
  for (size_t i = !chain->tables[0]; i < chain->length; i++) {
    if (!make_type(heap, chain->tables[i])) return false;
  }
  if (chain->tables[0]) return true;
  Type *holder = type_of(heap, chain->tables[1]);
  if (!holder->canonical_forwarder && !make_canonical_forwarder(heap, holder)) return false;
  chain->tables[0] = holder->canonical_forwarder;
  return true;
}

static void link_types(const Heap *heap, const Chain *chain) {
  for (size_t i = chain->length; i-- > 0;) {
    Type *type = type_of(heap, chain->tables[i]);
    Role role = (Role)(i % 2);
    if (i + 1 < chain->length) link_to(type, role, type_of(heap, chain->tables[i + 1]));
    if (role == AS_METATABLE) {
      type->is_linked = true;
      type->reaches_shared = chain->reaches_shared;
    }
  }
}

static bool link_from(Heap *heap, Table *table, Role role, bool keeps_shapes) {
  Chain chain = {.length = role};
  bool is_cacheable = read_chain(heap, table, &chain, keeps_shapes);
  table->lookup_count = 0;
  if (is_cacheable && keeps_shapes && chain.has_new_types) {
    heap->pending_type = table;
    heap->pending_role = role;
    heap_request_step(heap);
    return false;
  }
  if (!is_cacheable || !make_types(heap, &chain)) {
    if (is_cacheable) counter_increment(COUNTER_LEFT_L1_MEMORY);
    table->lookup_count = -LOOKUPS_AFTER_REFUSAL;
    return false;
  }
  link_types(heap, &chain);
  return true;
}

bool type_link_chain(Heap *heap, Table *metatable, bool keeps_shapes) {
  return link_from(heap, metatable, AS_METATABLE, keeps_shapes);
}

bool type_link_forwarders(Heap *heap, Table *holder, bool keeps_shapes) {
  return link_from(heap, holder, AS_HOLDER, keeps_shapes);
}

bool types_make_pending(Heap *heap) {
  Table *table = heap->pending_type;
  if (LIKELY(!table)) return false;
  heap->pending_type = NULL;
  link_from(heap, table, (Role)heap->pending_role, false);
  return true;
}
