// A zone is garbage when neither it nor any zone that leads to it has a count. That is checked
// whenever it may have become true, by a search against the edges, which mostly ends at its first
// step (after Lins, "Cyclic reference counting with lazy mark-scan", 1992).
#include "heap/zones.h"

#include "base/counters.h"
#include "base/memory.h"
#include "heap/shared_types.h"

enum { FIRST_CHUNK_BYTES = 128, LARGEST_CHUNK_BYTES = 64 << 10, PATCHED_ATOM_LIMIT = 256 };

typedef struct ZoneChunk {
  struct ZoneChunk *next, **link;
  size_t size_bytes;
} ZoneChunk;

typedef struct Dependency {
  struct Dependency *next;
  Owner *owner;
} Dependency;

typedef enum { OUTWARD, INWARD } Direction;

// It is on the OUTWARD list of its source and on the INWARD list of its target.
typedef struct Edge {
  struct {
    Zone *zone;
    struct Edge *next, **link;
  } ends[2];
  size_t reference_count;
} Edge;

// ---- Memory ----

Zone *zone_create(uint64_t tree) {
  Zone *zone = memory_allocate(MEMORY_SHARED, sizeof *zone);
  if (!zone) return NULL;
  zone->owner = (Owner){.count = 1, .is_zone = true, .size_bytes = sizeof *zone};
  zone->tree = tree;
  zone->first_unlent_epoch = LOAD_RELAXED(runtime.sharing.epoch);
  return zone;
}

void *zone_allocate_block(Zone *zone, size_t size_bytes) {
  ZoneChunk *chunk = memory_allocate(MEMORY_SHARED, sizeof *chunk + size_bytes);
  if (!chunk) return NULL;
  *chunk = (ZoneChunk){zone->chunks, &zone->chunks, sizeof *chunk + size_bytes};
  if (chunk->next) chunk->next->link = &chunk->next;
  zone->chunks = chunk;
  return chunk + 1;
}

void zone_free_block(void *block) {
  ZoneChunk *chunk = (ZoneChunk *)block - 1;
  *chunk->link = chunk->next;
  if (chunk->next) chunk->next->link = chunk->link;
  memory_free(MEMORY_SHARED, chunk, chunk->size_bytes);
}

void *zone_allocate(Zone *zone, size_t size_bytes) {
  size_bytes = ROUND_UP(size_bytes, sizeof(void *));
  if (size_bytes > zone->room_bytes) {
    size_t usual_bytes =
        MINIMUM(MAXIMUM(zone->owner.size_bytes / 2, FIRST_CHUNK_BYTES), LARGEST_CHUNK_BYTES);
    size_t chunk_bytes = MAXIMUM(usual_bytes, size_bytes);
    char *chunk = zone_allocate_block(zone, chunk_bytes);
    if (!chunk) return NULL;
    zone->owner.size_bytes += chunk_bytes;
    if (size_bytes >= usual_bytes) return chunk;
    zone->cursor = chunk;
    zone->room_bytes = (uint32_t)chunk_bytes;
  }
  zone->cursor += size_bytes;
  zone->room_bytes -= (uint32_t)size_bytes;
  return zone->cursor - size_bytes;
}

bool zone_depend_on(Zone *zone, Owner *owner) {
  if (zone->dependencies && zone->dependencies->owner == owner) return true;
  Dependency *dependency = zone_allocate(zone, sizeof *dependency);
  if (!dependency) return false;
  owner_retain(owner);
  *dependency = (Dependency){zone->dependencies, owner};
  zone->dependencies = dependency;
  return true;
}

void zone_visit_scripts(const Zone *zone, void (*visit)(void *data, Owner *script), void *data) {
  for (const Dependency *each = zone->dependencies; each; each = each->next) {
    if (each->owner->is_script) visit(data, each->owner);
  }
}

bool zone_keep_patched_atom(Zone *zone, const String *atom) {
  runtime_lock(LOCK_ZONES);
  bool is_kept = interned_set_mark(&zone->interned, atom_handle(atom));
  if (!is_kept && zone->patched_atom_count < PATCHED_ATOM_LIMIT) {
    is_kept = interned_set_add(&zone->interned, atom_handle(atom));
    zone->patched_atom_count += is_kept;
  }
  runtime_unlock(LOCK_ZONES);
  return is_kept;
}

// Holds no lock, since a dependency may be a channel, which releases its messages.
static void free_all(Zone *garbage) {
  for (Zone *zone = garbage, *next; zone; zone = next) {
    next = zone->next_visited;
    for (Dependency *each = zone->dependencies; each; each = each->next) {
      owner_release(each->owner);
    }
    interned_set_clear(&zone->interned);
    while (zone->chunks) zone_free_block(zone->chunks + 1);
    memory_free(MEMORY_SHARED, zone, sizeof *zone);
    counter_increment(COUNTER_SHARED_FREED);
  }
}

// ---- Edges. The caller holds LOCK_ZONES. ----

// It is on both lists or on neither, so the shorter one settles it.
static Edge *find_edge(const Zone *from, const Zone *to) {
  Edge *outward = from->edges[OUTWARD], *inward = to->edges[INWARD];
  for (; outward && inward; outward = outward->ends[OUTWARD].next) {
    if (outward->ends[INWARD].zone == to) return outward;
    if (inward->ends[OUTWARD].zone == from) return inward;
    inward = inward->ends[INWARD].next;
  }
  return NULL;
}

static void attach(Edge *edge, Direction direction, Zone *zone) {
  Edge *next = zone->edges[direction];
  edge->ends[direction].zone = zone;
  edge->ends[direction].next = next;
  edge->ends[direction].link = &zone->edges[direction];
  if (next) next->ends[direction].link = &edge->ends[direction].next;
  zone->edges[direction] = edge;
}

static void remove_edge(Edge *edge) {
  for (Direction direction = OUTWARD; direction <= INWARD; direction++) {
    Edge *next = *edge->ends[direction].link = edge->ends[direction].next;
    if (next) next->ends[direction].link = edge->ends[direction].link;
  }
  memory_free(MEMORY_SHARED, edge, sizeof *edge);
}

// ---- Finding garbage. Likewise. ----

static bool is_held(const Zone *zone) { return LOAD_RELAXED(zone->owner.count) != 0; }

// If nothing held leads to `first`, returns the last of the list of all that do, and leaves them
// visited. Otherwise NULL.
static Zone *visit_sources(Zone *first) {
  Zone *last = first;
  first->is_visited = true;
  first->next_visited = NULL;
  bool is_live = is_held(first);
  for (const Zone *zone = first; zone && !is_live; zone = zone->next_visited) {
    for (Edge *edge = zone->edges[INWARD]; edge && !is_live; edge = edge->ends[INWARD].next) {
      Zone *source = edge->ends[OUTWARD].zone;
      if (source->is_visited) continue;
      is_live = is_held(source);
      source->is_visited = true;
      source->next_visited = NULL;
      last = last->next_visited = source;
    }
  }
  if (!is_live) return last;
  for (Zone *zone = first; zone; zone = zone->next_visited) zone->is_visited = false;
  return NULL;
}

// Unlinks `suspect` if it is garbage, with all that goes with it, and returns the list of them.
static Zone *take_garbage(Zone *suspect) {
  Zone *garbage = NULL, *waiting = NULL;
  for (; suspect; suspect = waiting, waiting = waiting ? waiting->next_suspect : NULL) {
    suspect->is_suspect = false;
    Zone *last = suspect->is_visited ? NULL : visit_sources(suspect);
    if (!last) continue;
    for (Zone *zone = suspect; zone; zone = zone->next_visited) {
      if (zone->has_types) shared_types_release(zone);
      while (zone->edges[OUTWARD]) {
        Zone *target = zone->edges[OUTWARD]->ends[INWARD].zone;
        remove_edge(zone->edges[OUTWARD]);
        if (target->is_suspect || target->is_visited) continue;
        target->is_suspect = true;
        target->next_suspect = waiting;
        waiting = target;
      }
    }
    last->next_visited = garbage;
    garbage = suspect;
  }
  return garbage;
}

// ---- Counts and references ----

void zone_release(Zone *zone) {
  runtime_lock(LOCK_ZONES);
  Zone *garbage = ADD_RELAXED(zone->owner.count, -1) ? NULL : take_garbage(zone);
  runtime_unlock(LOCK_ZONES);
  free_all(garbage);
}

bool zone_link(Zone *from, Zone *to) {
  if (!to || to == from) return true;
  runtime_lock(LOCK_ZONES);
  Edge *edge = find_edge(from, to);
  if (!edge && (edge = memory_allocate(MEMORY_SHARED, sizeof *edge))) {
    attach(edge, OUTWARD, from);
    attach(edge, INWARD, to);
  }
  if (edge) edge->reference_count++;
  runtime_unlock(LOCK_ZONES);
  return edge != NULL;
}

void zone_unlink(Zone *from, Zone *to) {
  if (!to || to == from) return;
  runtime_lock(LOCK_ZONES);
  Edge *edge = find_edge(from, to);
  Zone *garbage = NULL;
  if (--edge->reference_count == 0) {
    remove_edge(edge);
    garbage = take_garbage(to);
  }
  runtime_unlock(LOCK_ZONES);
  free_all(garbage);
}
