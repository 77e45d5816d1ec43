// Keeps the facts of a path as a list of limited length, oldest first, because they are copied at
// every branch and intersected at every merge. When it is full, the oldest quarter is dropped.
#include "jit/builder/facts.h"

static uint8_t hash_of(FactKey key) {
  uint32_t hash = (uint32_t)key.kind * 0x9e3779b1U + (uint32_t)key.detail;
  hash = hash * 0x85ebca6bU + key.a->id;
  hash = hash * 0xc2b2ae35U + (key.b ? key.b->id + 1 : 0);
  return (uint8_t)(hash * 0x9e3779b1U >> 24);
}

// Each fact sets one bit in the `fact_filter` of its node `a`, on whichever path it is added. Most
// searches are for something that no path has known, and a clear bit ends those at once.
static uint32_t filter_bit(FactKey key, uint8_t hash) {
  return key.kind == FACT_VALUE ? FILTER_HAS_VALUE : 1U << MAXIMUM(hash / 8, 1);
}

// Compares a group of eight hashes at once. The result has the top bit of each byte that is equal,
// among the first `count`. Adding 0x7f to the low bits of a byte carries into its top bit unless
// they are all zero.
static uint64_t equal_hashes(const uint8_t *group, int count, uint8_t hash) {
  _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first hash is the lowest byte");
  const uint64_t ones = UINT64_MAX / 0xff, low_bits = 0x7f * ones;
  uint64_t differences;
  memcpy(&differences, group, sizeof differences);
  differences ^= hash * ones;
  uint64_t equal = ~(((differences & low_bits) + low_bits) | differences | low_bits);
  return equal & UINT64_MAX >> (64 - 8 * count);
}

static bool has_key(const Fact *fact, FactKey key) {
  return fact->key.a == key.a && fact->key.kind == key.kind && fact->key.detail == key.detail &&
         fact->key.b == key.b;
}

// The index of the newest fact with the key, or -1. The search may leave out those below `first`.
static ALWAYS_INLINE int find_index(const State *state, FactKey key, uint8_t hash, int first) {
  _Static_assert(FACT_LIMIT % 8 == 0, "a group of hashes is never cut short");
  for (int end = state->fact_count, start; end > first; end = start) {
    start = (end - 1) & ~7;
    uint64_t equal = equal_hashes(&state->fact_hashes[start], end - start, hash);
    while (equal) {
      int bit = 63 - __builtin_clzll(equal);
      if (has_key(state->facts[start + bit / 8], key)) return start + bit / 8;
      equal ^= (uint64_t)1 << bit;
    }
  }
  return -1;
}

// The builder does this for nearly every node.
static ALWAYS_INLINE const Fact *find(const State *state, FactKey key, uint8_t hash) {
  if (!(key.a->fact_filter & filter_bit(key, hash))) return NULL;
  int index = find_index(state, key, hash, 0);
  return index < 0 ? NULL : state->facts[index];
}

Node *fact_find_value(const Context *c, Node *node) {
  FactKey key = {FACT_VALUE, 0, node, NULL};
  const Fact *fact = find(c->builder->state, key, hash_of(key));
  return fact ? fact->result : node;
}

Node *fact_find(const Context *c, FactKey key) {
  const Fact *fact = find(c->builder->state, key, hash_of(key));
  return fact ? fact_refine(c, fact->result) : NULL;
}

AliasSet fact_find_aliases(const Context *c, FactKey key) {
  const Fact *fact = find(c->builder->state, key, hash_of(key));
  return fact ? fact->aliases : 0;
}

static void move_fact(State *state, int from, int to) {
  state->facts[to] = state->facts[from];
  state->fact_hashes[to] = state->fact_hashes[from];
}

Node *fact_add(const Context *c, FactKey key, Node *result, AliasSet aliases) {
  State *state = c->builder->state;
  if (!is_reachable(c)) return result;
  if (state->fact_count == FACT_LIMIT) {
    enum { DROPPED = FACT_LIMIT / 4 };
    state->fact_count -= DROPPED;
    for (int i = 0; i < state->fact_count; i++) move_fact(state, i + DROPPED, i);
  }
  Fact fact = {key, result, aliases};
  state->facts[state->fact_count] = arena_copy(c->builder->arena, &fact, sizeof fact);
  state->fact_hashes[state->fact_count++] = hash_of(key);
  key.a->fact_filter |= filter_bit(key, hash_of(key));
  return result;
}

// Nothing that existed before an allocation is its result.
static bool is_newer_than(const Node *object, const Node *other) {
  return object->op == IR_ALLOCATE && other->id < object->id;
}

// Whether a store into `object` surely misses the memory that the fact is about.
static bool is_unaffected_by(const Fact *fact, const Node *object) {
  // A lookup passes through tables that it does not name.
  if (fact->aliases & ALIAS_LOOKUP) return is_newer_than(object, fact->result);
  return is_newer_than(object, fact->key.a) || is_newer_than(fact->key.a, object);
}

// Whether the fact gives a table a shape that rules out its becoming a forwarder.
static bool excludes_forwarding(const Context *c, const Fact *fact) {
  const Node *known = fact_refine(c, fact->result);
  if (!ir_is_symbol(known, SYMBOL_SHAPE)) return false;
  return !job_shape_is_only_index(&c->builder->job->shapes.items[known->symbol.index]);
}

static bool survives(const Context *c, const Fact *fact, AliasSet aliases, const Node *object) {
  AliasSet shared = fact->aliases & aliases;
  if (!shared || (object && is_unaffected_by(fact, object))) return true;
  return shared == ALIAS_FORWARDING && excludes_forwarding(c, fact);
}

static void note_change(const Context *c, AliasSet aliases, const Node *object) {
  c->builder->changed_lately |= aliases;
  // The blocks tell a loop what its body changes. A change to an object that is made inside
  // the loop is left out, since the header can have no facts about that one.
  bool is_local =
      object && object->op == IR_ALLOCATE && object->id >= c->builder->innermost.iteration_first_id;
  if (!is_local) c->builder->state->block->changed |= aliases;
}

void facts_forget(const Context *c, AliasSet aliases, const Node *object) {
  State *state = c->builder->state;
  if (!is_reachable(c)) return;
  note_change(c, aliases, object);
  int kept = 0;
  for (int i = 0; i < state->fact_count && !(aliases & ALIAS_RUNS_LUA); i++) {
    if (survives(c, state->facts[i], aliases, object)) move_fact(state, i, kept++);
  }
  state->fact_count = kept;
}

void facts_forget_unless(const Context *c, AliasSet aliases, const Node *object,
                         FactFilter *is_spared, const void *change) {
  State *state = c->builder->state;
  if (!is_reachable(c)) return;
  note_change(c, aliases, object);
  int kept = 0;
  for (int i = 0; i < state->fact_count; i++) {
    const Fact *fact = state->facts[i];
    if (!(fact->aliases & aliases) || is_spared(c, fact, change)) move_fact(state, i, kept++);
  }
  state->fact_count = kept;
}

void facts_intersect(State *state, const State *other) {
  // What both knew before they parted comes first in each, and needs neither a search nor a move.
  int kept = 0, shorter_count = MINIMUM(state->fact_count, other->fact_count);
  while (kept < shorter_count && state->facts[kept] == other->facts[kept]) kept++;
  // The rest of what they share is mostly in the same order, so a fact is first looked for just
  // after the last one that was found.
  const int common_count = kept;
  for (int i = kept, next = kept; i < state->fact_count; i++) {
    const Fact *fact = state->facts[i];
    int same = next < other->fact_count && other->facts[next] == fact
                   ? next
                   : find_index(other, fact->key, state->fact_hashes[i], common_count);
    if (same < 0 || other->facts[same]->result != fact->result) continue;
    move_fact(state, i, kept++);
    next = same + 1;
  }
  state->fact_count = kept;
}

AliasSet facts_aliases(const State *state) {
  AliasSet aliases = 0;
  for (int i = 0; i < state->fact_count; i++) aliases |= state->facts[i]->aliases;
  return aliases;
}
