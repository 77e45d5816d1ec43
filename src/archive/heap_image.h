// What all copies of an archived heap have in common, worked out once for the process: strings as
// atoms, the shapes of tables, and scripts. It is immutable and immortal.
#pragma once

#include "archive/archive.h"
#include "archive/heap_format.h"

// Indexes of nodes, in their order in the file.
typedef struct NodeList {
  uint32_t *indexes;
  uint32_t count;
} NodeList;

typedef enum {
  GROUP_SCRIPTS,
  GROUP_SEARCHES,
  GROUP_EXTERNALS,
  GROUP_TABLES,
  GROUP_CLOSURES,
  GROUP_UPVALUES,
  GROUP_CHANGES,
  GROUP_COUNT
} NodeGroup;

typedef struct HeapImage {
  const HeapNode *nodes;
  const uint32_t *words;
  const char *text;
  uint32_t node_count;
  bool is_resolved;  // so `payloads` is complete. Guarded by LOCK_ARCHIVES.
  // For each node: the number, the string or the Script; a closure's FunctionInfo; a table's shared
  // Shape, or NULL.
  Payload *payloads;
  NodeList groups[GROUP_COUNT];
} HeapImage;

// The image with only its nodes and groups, which is enough to learn whether it is stale. NULL out
// of memory or if the archive is damaged. The archive is of this build, and has a heap.
HeapImage *heap_image_of(Archive *archive);

// Completes the image, unless that has been done. False in the same cases.
bool heap_image_resolve(Archive *archive, HeapImage *image) MUST_CHECK;

// The name in a node of GROUP_SEARCHES.
static inline const char *heap_image_name(const HeapImage *image, const HeapNode *search) {
  return image->text + image->nodes[reference_node(search->a)].a;
}

#define FOR_EACH_NODE(index, image, group)                                                       \
  for (uint32_t position = 0, index; position < (image)->groups[group].count &&                  \
                                     ((index) = (image)->groups[group].indexes[position], true); \
       position++)
