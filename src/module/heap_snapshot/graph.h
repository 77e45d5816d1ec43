// The graph of a heap snapshot, as plain data that refers to nothing of the isolate's.
#pragma once

#include "base/arena.h"
#include "module/heap_snapshot/captions.h"

typedef struct HeapNode {
  uint64_t size_bytes;
  uint32_t name;  // among the texts
  uint32_t id;
  uint32_t edge_count;
  NodeType type;
} HeapNode;

typedef struct HeapEdge {
  EdgeType type;
  uint32_t name_or_index;
  uint32_t target;  // among the nodes
} HeapEdge;

typedef struct HeapText {
  const char *bytes;
  size_t length;
} HeapText;

// The first node is that of the roots, and the edges are in the order of the nodes that they leave.
typedef struct HeapGraph {
  VECTOR(HeapNode) nodes;
  VECTOR(HeapEdge) edges;
  VECTOR(HeapText) texts;
} HeapGraph;

// It has all that a full collection would keep, less what that would only finalize. No collection
// runs, and the isolate is left with the ids of the nodes. `graph` starts as zeros, and the isolate
// is reading.
void heap_graph_build(Arena *arena, lua_State *running, HeapGraph *graph);
