// Makes the graph in three steps. The first finds which things live, breadth first. The second
// gives them their ids. The third goes over their ties again and makes the edges, for the name of
// an edge may have an id in it, and a weak one is left out if it leads to garbage.
#include "module/heap_snapshot/graph.h"

#include "heap/object_ids.h"

// ---- Hash indexes ----

// Finds the items of a vector by their hashes. A heap may have many millions of objects, so this
// takes a third of the room of a WordMap, and gives back what it outgrows.
typedef struct HashIndex {
  struct Bucket {
    uint32_t hash;
    uint32_t item;  // its position plus one, or 0
  } *buckets;
  size_t capacity;  // a power of two, or 0
} HashIndex;

typedef struct Bucket Bucket;

static Bucket *first_bucket(const HashIndex *index, uint32_t hash) {
  return &index->buckets[hash & (index->capacity - 1)];
}

static Bucket *next_bucket(const HashIndex *index, const Bucket *bucket) {
  return &index->buckets[(size_t)(bucket + 1 - index->buckets) & (index->capacity - 1)];
}

// Makes room for one item more than the vector has.
static void reserve_bucket(Arena *arena, HashIndex *index, int item_count) {
  if ((size_t)item_count * 2 < index->capacity) return;
  HashIndex grown = {.capacity = MAXIMUM(2 * index->capacity, 1024)};
  size_t size_bytes = grown.capacity * sizeof(Bucket);
  grown.buckets = memset(arena_resize(arena, NULL, 0, size_bytes), 0, size_bytes);
  for (size_t i = 0; i < index->capacity; i++) {
    if (!index->buckets[i].item) continue;
    Bucket *bucket = first_bucket(&grown, index->buckets[i].hash);
    while (bucket->item) bucket = next_bucket(&grown, bucket);
    *bucket = index->buckets[i];
  }
  arena_discard(arena, index->buckets, index->capacity * sizeof(Bucket));
  *index = grown;
}

// ---- The search ----

// A thing that has been met. Only a weak key is met before it is known to live.
typedef struct Finding {
  const void *address;
  uint32_t node;  // its position among the living plus one, or 0
  // Each of these is a position plus one, or 0.
  uint32_t first_pair;  // of those whose key it is
  uint32_t frame;
  ThingKind kind;
} Finding;

// An entry of a weak table whose value lives if its key does; an ephemeron.
typedef struct Pair {
  Thing value;
  uint32_t table;  // a node
  uint32_t next;   // with the same key, as a position plus one, or 0
} Pair;

typedef struct Grapher {
  Arena *arena;
  Isolate *isolate;
  HeapGraph *graph;
  VECTOR(Finding) findings;
  VECTOR(uint32_t) living;  // by node, its finding
  VECTOR(Pair) pairs;
  VECTOR(Frame) frames;
  HashIndex finding_index;
  HashIndex text_index;
  uint32_t current;  // the node whose ties are being visited
} Grapher;

static uint32_t hash_of(Thing thing) {
  return (uint32_t)((uintptr_t)thing.address * KEY_HASH_MULTIPLIER >> 32);
}

// The bucket that has the thing, or the empty one where it belongs.
static Bucket *bucket_of(const Grapher *g, Thing thing) {
  uint32_t hash = hash_of(thing);
  Bucket *bucket = first_bucket(&g->finding_index, hash);
  for (; bucket->item; bucket = next_bucket(&g->finding_index, bucket)) {
    const Finding *finding = &g->findings.items[bucket->item - 1];
    if (bucket->hash == hash && finding->address == thing.address && finding->kind == thing.kind)
      break;
  }
  return bucket;
}

// The result lasts until the next call.
static Finding *meet(Grapher *g, Thing thing) {
  reserve_bucket(g->arena, &g->finding_index, g->findings.count);
  Bucket *bucket = bucket_of(g, thing);
  if (!bucket->item) {
    LONG_VECTOR_PUSH(g->arena, g->findings, {thing.address, .kind = thing.kind});
    *bucket = (Bucket){hash_of(thing), (uint32_t)g->findings.count};
  }
  return &g->findings.items[bucket->item - 1];
}

static Finding *keep(Grapher *g, Thing thing) {
  Finding *finding = meet(g, thing);
  if (!finding->node) {
    LONG_VECTOR_PUSH(g->arena, g->living, (uint32_t)(finding - g->findings.items));
    finding->node = (uint32_t)g->living.count;
  }
  return finding;
}

enum { NO_NODE = -1 };

static int64_t node_of(const Grapher *g, Thing thing) {
  uint32_t item = bucket_of(g, thing)->item;
  return item ? (int64_t)g->findings.items[item - 1].node - 1 : NO_NODE;
}

static Finding finding_of(const Grapher *g, uint32_t node) {
  return g->findings.items[g->living.items[node]];
}

static Thing thing_of(Finding finding) { return (Thing){finding.address, finding.kind}; }

static Frame frame_of(const Grapher *g, Finding finding) {
  return finding.frame ? g->frames.items[finding.frame - 1] : (Frame){0};
}

static void visit_ties(Grapher *g, TieVisit *visit) {
  Finding finding = finding_of(g, g->current);
  Frame frame = frame_of(g, finding);
  thing_visit_ties(g->isolate, thing_of(finding), &frame, visit, g);
}

// A pair waits on its key, so a chain of them takes linear time in any order.
static void search_tie(void *data, const Tie *tie) {
  Grapher *g = data;
  if (tie->is_ephemeral) {
    Finding *key = meet(g, thing_of_value(tie->key));
    LONG_VECTOR_PUSH(g->arena, g->pairs, {tie->target, g->current, key->first_pair});
    key->first_pair = (uint32_t)g->pairs.count;
    if (key->node) keep(g, tie->target);
  } else if (tie->target.kind == THING_FRAME) {
    LONG_VECTOR_PUSH(g->arena, g->frames, tie->frame);
    keep(g, tie->target)->frame = (uint32_t)g->frames.count;
  } else if (tie->type != EDGE_WEAK) {
    keep(g, tie->target);
  }
}

static void search(Grapher *g, lua_State *running) {
  keep(g, (Thing){running, THING_ROOTS});
  for (g->current = 0; g->current < (uint32_t)g->living.count; g->current++) {
    for (uint32_t at = finding_of(g, g->current).first_pair; at; at = g->pairs.items[at - 1].next) {
      keep(g, g->pairs.items[at - 1].value);
    }
    visit_ties(g, search_tie);
  }
}

// ---- Nodes ----

static uint32_t text_of(Grapher *g, const Caption *caption) {
  HeapGraph *graph = g->graph;
  reserve_bucket(g->arena, &g->text_index, graph->texts.count);
  uint32_t hash = string_hash_bytes(caption->bytes, caption->length);
  Bucket *bucket = first_bucket(&g->text_index, hash);
  for (; bucket->item; bucket = next_bucket(&g->text_index, bucket)) {
    HeapText text = graph->texts.items[bucket->item - 1];
    if (bucket->hash == hash && text.length == caption->length &&
        memcmp(text.bytes, caption->bytes, text.length) == 0) {
      return bucket->item - 1;
    }
  }
  LONG_VECTOR_PUSH(g->arena, graph->texts,
                   {arena_copy(g->arena, caption->bytes, caption->length), caption->length});
  *bucket = (Bucket){hash, (uint32_t)graph->texts.count};
  return bucket->item - 1;
}

static void make_nodes(Grapher *g) {
  Caption name;
  for (uint32_t node = 0; node < (uint32_t)g->living.count; node++) {
    Finding finding = finding_of(g, node);
    Frame frame = frame_of(g, finding);
    name.length = 0;
    NodeType type = caption_add_thing(&name, g->isolate, thing_of(finding), &frame);
    LONG_VECTOR_PUSH(g->arena, g->graph->nodes,
                     {thing_size_bytes(thing_of(finding)), text_of(g, &name), .type = type});
  }
}

// Ids are odd, as those of V8's objects are, and rise from one snapshot to the next. The tools keep
// them in 32 bits, so before they could run out they all start again.
static void give_ids(Grapher *g) {
  enum { ROOT_ID = 1, ID_STEP = 2 };
  HeapNode *nodes = g->graph->nodes.items;
  uint32_t count = (uint32_t)g->living.count, next_id = ROOT_ID + ID_STEP;
  const ObjectIds *old = object_ids_of(g->isolate);
  if (old && old->next_id + (uint64_t)count * ID_STEP <= UINT32_MAX) {
    next_id = old->next_id;
    for (const ObjectId *entry = old->entries; entry < old->entries + old->count; entry++) {
      int64_t node = node_of(g, (Thing){entry->address, (ThingKind)entry->kind});
      if (node != NO_NODE) nodes[node].id = entry->id;
    }
  }
  ObjectIds *ids = object_ids_renew(g->isolate, count);
  if (!ids) _longjmp(*g->arena->on_exhausted, ARENA_EXHAUSTED);
  nodes[0].id = ROOT_ID;
  for (uint32_t node = 1; node < count; node++) {
    if (!nodes[node].id) {
      nodes[node].id = next_id;
      next_id += ID_STEP;
    }
    Finding finding = finding_of(g, node);
    ids->entries[ids->count++] =
        (ObjectId){finding.address, nodes[node].id, finding.kind, finding.kind == THING_OBJECT};
  }
  ids->next_id = next_id;
}

// ---- Edges ----

static void add_edge(Grapher *g, EdgeType type, uint32_t name_or_index, uint32_t target) {
  LONG_VECTOR_PUSH(g->arena, g->graph->edges, {type, name_or_index, target});
  g->graph->nodes.items[g->current].edge_count++;
}

// Such as "Point @123". The tools' pattern for a pair allows no line break, so the name ends at
// one.
static void add_mention(const Grapher *g, Caption *caption, uint32_t node) {
  enum { MOST_BYTES = 80 };
  HeapText name = g->graph->texts.items[g->graph->nodes.items[node].name];
  size_t length = 0;
  while (length < MINIMUM(name.length, MOST_BYTES) && name.bytes[length] != '\n' &&
         name.bytes[length] != '\r') {
    length++;
  }
  caption_add(caption, name.bytes, length);
  caption_add_text(caption, " @");
  caption_add_number(caption, g->graph->nodes.items[node].id);
}

// Both the key and the table get one. The tools know it by these words, and then count the value as
// the key's.
static void add_pair_edge(Grapher *g, uint32_t table, uint32_t key, uint32_t value) {
  Caption name;
  name.length = 0;
  caption_add_number(&name, g->graph->nodes.items[g->current].edge_count + 1L);
  caption_add_text(&name, " / part of key (");
  add_mention(g, &name, key);
  caption_add_text(&name, ") -> value (");
  add_mention(g, &name, value);
  caption_add_text(&name, ") pair in WeakMap (table @");
  caption_add_number(&name, g->graph->nodes.items[table].id);
  caption_add_text(&name, ")");
  add_edge(g, EDGE_INTERNAL, text_of(g, &name), value);
}

static void make_edge(void *data, const Tie *tie) {
  Grapher *g = data;
  int64_t target = node_of(g, tie->target);
  if (target == NO_NODE) return;
  if (edge_is_numbered(tie->type)) return add_edge(g, tie->type, tie->index, (uint32_t)target);
  Caption name;
  name.length = 0;
  if (tie->name) {
    caption_add_text(&name, tie->name);
    if (tie->index) caption_add_text(&name, " ");
    if (tie->index) caption_add_number(&name, tie->index);
  } else if (tie->key.tag <= TAG_STRING) {
    caption_add_key(&name, tie->key);
  } else {
    int64_t key = node_of(g, thing_of_value(tie->key));
    if (key == NO_NODE) return;
    if (tie->is_ephemeral) add_pair_edge(g, g->current, (uint32_t)key, (uint32_t)target);
    caption_add_text(&name, "[");
    add_mention(g, &name, (uint32_t)key);
    caption_add_text(&name, "]");
  }
  add_edge(g, tie->type, text_of(g, &name), (uint32_t)target);
}

static void make_edges(Grapher *g) {
  for (g->current = 0; g->current < (uint32_t)g->living.count; g->current++) {
    visit_ties(g, make_edge);
    for (uint32_t at = finding_of(g, g->current).first_pair; at; at = g->pairs.items[at - 1].next) {
      Pair pair = g->pairs.items[at - 1];
      add_pair_edge(g, pair.table, g->current, (uint32_t)node_of(g, pair.value));
    }
  }
}

void heap_graph_build(Arena *arena, lua_State *running, HeapGraph *graph) {
  Grapher g = {arena, running->isolate, graph};
  search(&g, running);
  make_nodes(&g);
  give_ids(&g);
  make_edges(&g);
}
