// A region is garbage when neither it nor any region that leads to it has a count. That is checked
// whenever it may have become true, by a search against the edges, which mostly ends at its first
// step (after Lins, "Cyclic reference counting with lazy mark-scan", 1992).
#include "heap/regions.h"

#include "base/counters.h"
#include "base/memory.h"
#include "heap/shared_types.h"

enum { FIRST_CHUNK_BYTES = 128, LARGEST_CHUNK_BYTES = 64 << 10 };

typedef struct Chunk {
  struct Chunk *next, **link;
  size_t size_bytes;
} Chunk;

typedef struct Dependency {
  struct Dependency *next;
  Owner *owner;
  uint32_t count;
} Dependency;

typedef enum { OUTWARD, INWARD } Direction;

// It is on the OUTWARD list of its source and on the INWARD list of its target.
typedef struct Edge {
  struct {
    Region *region;
    struct Edge *next, **link;
  } ends[2];
  size_t reference_count;
} Edge;

// ---- Memory ----

Region *region_create(uint64_t tree) {
  Region *region = memory_allocate(MEMORY_SHARED, sizeof *region);
  if (!region) return NULL;
  region->owner = (Owner){.count = 1, .is_region = true, .size_bytes = sizeof *region};
  region->tree = tree;
  region->first_unlent_epoch = LOAD_RELAXED(runtime.sharing.epoch);
  return region;
}

void *region_allocate_block(Region *region, size_t size_bytes) {
  Chunk *chunk = memory_allocate(MEMORY_SHARED, sizeof *chunk + size_bytes);
  if (!chunk) return NULL;
  *chunk = (Chunk){region->chunks, &region->chunks, sizeof *chunk + size_bytes};
  if (chunk->next) chunk->next->link = &chunk->next;
  region->chunks = chunk;
  return chunk + 1;
}

void region_free_block(void *block) {
  Chunk *chunk = (Chunk *)block - 1;
  *chunk->link = chunk->next;
  if (chunk->next) chunk->next->link = chunk->link;
  memory_free(MEMORY_SHARED, chunk, chunk->size_bytes);
}

void *region_allocate(Region *region, size_t size_bytes) {
  size_bytes = ROUND_UP(size_bytes, sizeof(void *));
  if (size_bytes > region->room_bytes) {
    size_t usual_bytes =
        MINIMUM(MAXIMUM(region->owner.size_bytes / 2, FIRST_CHUNK_BYTES), LARGEST_CHUNK_BYTES);
    size_t chunk_bytes = MAXIMUM(usual_bytes, size_bytes);
    char *chunk = region_allocate_block(region, chunk_bytes);
    if (!chunk) return NULL;
    region->owner.size_bytes += chunk_bytes;
    if (size_bytes >= usual_bytes) return chunk;
    region->cursor = chunk;
    region->room_bytes = (uint32_t)chunk_bytes;
  }
  region->cursor += size_bytes;
  region->room_bytes -= (uint32_t)size_bytes;
  return region->cursor - size_bytes;
}

bool region_depend_on(Region *region, Owner *owner, uint32_t count) {
  if (region->dependencies && region->dependencies->owner == owner) return true;
  Dependency *dependency = region_allocate(region, sizeof *dependency);
  if (!dependency) return false;
  ADD_RELAXED(owner->count, count);
  *dependency = (Dependency){region->dependencies, owner, count};
  region->dependencies = dependency;
  return true;
}

// Holds no lock, since a dependency may be a channel, which releases its messages.
static void free_all(Region *garbage) {
  for (Region *region = garbage, *next; region; region = next) {
    next = region->next_visited;
    for (Dependency *each = region->dependencies; each; each = each->next) {
      for (uint32_t i = 0; i < each->count; i++) owner_release(each->owner);
    }
    while (region->chunks) region_free_block(region->chunks + 1);
    memory_free(MEMORY_SHARED, region, sizeof *region);
    counter_increment(COUNTER_SHARED_FREED);
  }
}

// ---- Edges. The caller holds LOCK_REGIONS. ----

// It is on both lists or on neither, so the shorter one settles it.
static Edge *find_edge(const Region *from, const Region *to) {
  Edge *outward = from->edges[OUTWARD], *inward = to->edges[INWARD];
  for (; outward && inward; outward = outward->ends[OUTWARD].next) {
    if (outward->ends[INWARD].region == to) return outward;
    if (inward->ends[OUTWARD].region == from) return inward;
    inward = inward->ends[INWARD].next;
  }
  return NULL;
}

static void attach(Edge *edge, Direction direction, Region *region) {
  Edge *next = region->edges[direction];
  edge->ends[direction].region = region;
  edge->ends[direction].next = next;
  edge->ends[direction].link = &region->edges[direction];
  if (next) next->ends[direction].link = &edge->ends[direction].next;
  region->edges[direction] = edge;
}

static void remove_edge(Edge *edge) {
  for (Direction direction = OUTWARD; direction <= INWARD; direction++) {
    Edge *next = *edge->ends[direction].link = edge->ends[direction].next;
    if (next) next->ends[direction].link = edge->ends[direction].link;
  }
  memory_free(MEMORY_SHARED, edge, sizeof *edge);
}

// ---- Finding garbage. Likewise. ----

static bool is_held(const Region *region) { return LOAD_RELAXED(region->owner.count) != 0; }

// If nothing held leads to `first`, returns the last of the list of all that do, and leaves them
// visited. Otherwise NULL.
static Region *visit_sources(Region *first) {
  Region *last = first;
  first->is_visited = true;
  first->next_visited = NULL;
  bool is_live = is_held(first);
  for (const Region *region = first; region && !is_live; region = region->next_visited) {
    for (Edge *edge = region->edges[INWARD]; edge && !is_live; edge = edge->ends[INWARD].next) {
      Region *source = edge->ends[OUTWARD].region;
      if (source->is_visited) continue;
      is_live = is_held(source);
      source->is_visited = true;
      source->next_visited = NULL;
      last = last->next_visited = source;
    }
  }
  if (!is_live) return last;
  for (Region *region = first; region; region = region->next_visited) region->is_visited = false;
  return NULL;
}

// Unlinks `suspect` if it is garbage, with all that goes with it, and returns the list of them.
static Region *take_garbage(Region *suspect) {
  Region *garbage = NULL, *waiting = NULL;
  for (; suspect; suspect = waiting, waiting = waiting ? waiting->next_suspect : NULL) {
    suspect->is_suspect = false;
    Region *last = suspect->is_visited ? NULL : visit_sources(suspect);
    if (!last) continue;
    for (Region *region = suspect; region; region = region->next_visited) {
      if (region->has_types) shared_types_release(region);
      while (region->edges[OUTWARD]) {
        Region *target = region->edges[OUTWARD]->ends[INWARD].region;
        remove_edge(region->edges[OUTWARD]);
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

void region_release(Region *region) {
  runtime_lock(LOCK_REGIONS);
  Region *garbage = ADD_RELAXED(region->owner.count, -1) ? NULL : take_garbage(region);
  runtime_unlock(LOCK_REGIONS);
  free_all(garbage);
}

bool region_link(Region *from, Region *to) {
  if (!to || to == from) return true;
  runtime_lock(LOCK_REGIONS);
  Edge *edge = find_edge(from, to);
  if (!edge && (edge = memory_allocate(MEMORY_SHARED, sizeof *edge))) {
    attach(edge, OUTWARD, from);
    attach(edge, INWARD, to);
  }
  if (edge) edge->reference_count++;
  runtime_unlock(LOCK_REGIONS);
  return edge != NULL;
}

void region_unlink(Region *from, Region *to) {
  if (!to || to == from) return;
  runtime_lock(LOCK_REGIONS);
  Edge *edge = find_edge(from, to);
  Region *garbage = NULL;
  if (--edge->reference_count == 0) {
    remove_edge(edge);
    garbage = take_garbage(to);
  }
  runtime_unlock(LOCK_REGIONS);
  free_all(garbage);
}
