// A major collection's part in the copies of an image.
//
// A blank has no references, yet it will lead to copies that exist already once it is filled. Those
// must be kept. Any other copy must be able to die, or its finalizer would never run and no weak
// table would lose it. So the map is weak, and scanning a blank *traces* the image: it follows the
// nodes that have no copy, and marks the copies at which it arrives.
//
// That takes time in proportion to the image, which may be far larger than the heap. A state that
// had built all of those objects would collect them only after allocating as much again. So until
// then a collection that the program has not asked for does not trace, and keeps every copy.
#include "base/memory.h"
#include "heap/copy_map.h"

// About what a reference takes in a heap, with its share of the object that holds it.
enum { BYTES_PER_REFERENCE = 16 };

// `trace_links` has an entry for each node. It is 0 until the trace meets the node, and then leads
// to the next one that waits for its turn: by its index plus one, or NO_MORE_NODES.
static const uint32_t NO_MORE_NODES = UINT32_MAX;

static size_t trace_bytes(const Copies *copies) {
  return copies->image->node_count * sizeof *copies->trace_links;
}

void copies_forget_trace(Copies *copies) {
  if (copies->trace_links) memory_free(MEMORY_SCRATCH, copies->trace_links, trace_bytes(copies));
  copies->trace_links = NULL;
}

typedef void CopyVisit(Heap *heap, Payload *place);

static ALWAYS_INLINE void visit_copied_objects(Heap *heap, CopyVisit *visit) {
  const Copies *copies = heap->copies;
  for (uint32_t at = 0; at < copies->bucket_count; at++) {
    CopyChunk *chunk = copies->buckets[at];
    for (uint32_t i = 0; chunk && i < COPY_CHUNK_LENGTH; i++) {
      if (!chunk->places[i].pointer) continue;
      const ImageNode *node = &copies->image->nodes[chunk->number * COPY_CHUNK_LENGTH + i];
      if (tag_is_object(node->tag)) visit(heap, &chunk->places[i]);
    }
  }
}

static void keep(Heap *heap, Payload *place) { mark_object(heap, place->object); }

void copies_begin_major(Heap *heap, bool is_requested) {
  Copies *copies = heap->copies;
  if (!copies || !copies->chunk_count) return;
  copies_forget_trace(copies);
  copies->has_met_blank = false;
  copies->allocated_since_trace_bytes += heap->allocated_bytes;
  if (is_requested ||
      copies->allocated_since_trace_bytes / BYTES_PER_REFERENCE >= copies->image->reference_count) {
    copies->allocated_since_trace_bytes = 0;
    copies->trace_links = memory_allocate(MEMORY_SCRATCH, trace_bytes(copies));
  }
  if (!copies->trace_links) visit_copied_objects(heap, keep);
}

void copies_scan_blank(Heap *heap, const Table *blank) {
  Copies *copies = heap->copies;
  copies->has_met_blank = true;
  uint32_t *links = copies->trace_links, first = blank_node(copies, blank);
  if (!links || links[first]) return;
  links[first] = NO_MORE_NODES;
  for (uint32_t waiting = first + 1; waiting != NO_MORE_NODES;) {
    const ImageNode *node = &copies->image->nodes[waiting - 1];
    const Reference *references = node_references(copies->image, node);
    waiting = links[waiting - 1];
    heap->work_bytes += (size_t)node->reference_count * BYTES_PER_REFERENCE;
    for (uint32_t i = 0; i < node->reference_count; i++) {
      if (!reference_is_node(references[i])) continue;
      uint32_t index = reference_index(references[i]);
      const Payload *place = copy_place(copies, index);
      if (place && place->pointer) {
        mark_value(heap, (Value){*place, reference_tag(references[i])});
      } else if (!links[index]) {
        links[index] = waiting;
        waiting = index + 1;
      }
    }
  }
}

static void drop_if_dead(Heap *heap, Payload *place) {
  if (!object_is_live(heap, place->object)) place->pointer = NULL;
}

void copies_finish_marking(Heap *heap) {
  Copies *copies = heap->copies;
  if (!copies) return;
  copies_forget_trace(copies);
  if (copies->has_met_blank) {
    visit_copied_objects(heap, drop_if_dead);
  } else {
    copy_map_clear(heap);
  }
}
