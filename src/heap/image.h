// An *image* is a frozen graph of one state's objects, from which other states make copies. Both a
// snapshot and an archived heap are one. share/capture.h makes an image, and heap/copies.h uses it.
//
// Each object that a state must have to itself is a *node*. What all states can share, such as a
// number, a string or a function's code, is a *constant*. Nodes refer to both by index, so they
// hold no address, and those of an archive are used where they lie in its file.
#pragma once

#include "model/table.h"

// ---- References ----

// A value in an image: a tag, and the index of a node or of a constant. The tag of an upvalue is
// KIND_UPVALUE. Constant 0 is all zeros, and serves the values that have no payload.
typedef uint32_t Reference;

enum {
  REFERENCE_TAG_MASK = 0x1f,
  REFERENCE_IS_NODE = 0x20,
  REFERENCE_INDEX_SHIFT = 6,
  IMAGE_INDEX_LIMIT = 1 << (32 - REFERENCE_INDEX_SHIFT),
};
static_assert((int)KIND_UPVALUE <= (int)REFERENCE_TAG_MASK, "every tag fits");

static inline Reference reference_to_constant(uint32_t index, Tag tag) {
  return index << REFERENCE_INDEX_SHIFT | tag;
}
static inline Reference reference_to_node(uint32_t index, Tag tag) {
  return reference_to_constant(index, tag) | REFERENCE_IS_NODE;
}
static inline bool reference_is_node(Reference reference) { return reference & REFERENCE_IS_NODE; }
static inline Tag reference_tag(Reference reference) { return reference & REFERENCE_TAG_MASK; }
static inline uint32_t reference_index(Reference reference) {
  return reference >> REFERENCE_INDEX_SHIFT;
}

// ---- Nodes ----

// The bits of a node's `flags`.
enum {
  // The state has this value already, and says so with copies_give(). It has no references.
  NODE_IS_GIVEN = 1 << 0,
  NODE_IS_WATCHED = 1 << 1,  // it has a finalizer that has not been called
  NODE_IS_TYPED = 1 << 2,    // see CClosure
  // These four are a table's history; see model/table.h and model/shape.h.
  NODE_IS_SPARSE = 1 << 3,
  NODE_HAS_ZERO_CELL = 1 << 4,
  NODE_HAS_FAILED_TO_GROW = 1 << 5,
  NODE_HAS_INDEXES = 1 << 6,
  NODE_IS_SMALL = 1 << 7,  // a table that is hardly cheaper to leave blank than to fill
};

// What a node has, by its tag:
//
//   tag        constant                           references
//   table      its shared Shape, or else NULL     as below
//   closure    its FunctionInfo                   its upvalues
//   upvalue    (content_for_copy() instead)       its value
//   C closure  its function                       its upvalues
//   userdata   its ImageUserdata                  its metatable, and then its user values
//
// C data has no metatable, and its type takes that place.
typedef struct ImageNode {
  Tag tag;
  uint8_t flags;
  uint16_t unused;  // zero, so that an archive's bytes are all defined
  union {
    uint32_t constant;
    uint32_t content;
  };
  uint32_t first_reference;
  uint32_t reference_count;
  uint32_t array_length;
  uint32_t array_capacity;
} ImageNode;

// A table's references. After its items come a key and a value for each of its slots. A dead key
// has the tag of nil, and its constant is the key's payload (heap/dead_keys.h).
enum { REFERENCE_OF_METATABLE, REFERENCE_OF_ZERO_ITEM, REFERENCE_OF_FIRST_ITEM };
enum { REFERENCE_OF_FIRST_USER_VALUE = REFERENCE_OF_METATABLE + 1 };

static inline uint32_t node_slot_count(const ImageNode *table) {
  return (table->reference_count - REFERENCE_OF_FIRST_ITEM - table->array_length) / 2;
}

typedef struct ImageUserdata {
  void *bytes;  // of its value, if it is C data that has padding
  size_t size_bytes;
  uint32_t padding_bytes;  // see foreign_align()
  uint8_t foreign_form;    // a ForeignForm
  bool is_buffer;
} ImageUserdata;

// ---- Images ----

// All but `is_wanted` and `wanted_reference_count` is immutable once any state uses the image.
typedef struct HeapImage {
  const ImageNode *nodes;
  const Reference *references;
  const Payload *constants;
  // The nodes that every state must copy at once, since it could tell if they came later: objects
  // with finalizers, in the order in which they got them, and weak tables.
  const Reference *prompt_nodes;
  uint32_t node_count;
  uint32_t reference_count;
  uint32_t prompt_count;
  struct Zone *zone;  // which keeps all of this alive; NULL if it is never freed

  // The rest is set by image_complete(). heap/copies.h explains it.
  Shape *blank_shape;
  Table *blank_metatable;
  bool *is_wanted;                  // for each node; atomic.
  uint32_t wanted_reference_count;  // of those nodes; atomic
} HeapImage;

static inline const Reference *node_references(const HeapImage *image, const ImageNode *node) {
  return image->references + node->first_reference;
}

static inline Value image_constant(const HeapImage *image, Reference reference) {
  assert(!reference_is_node(reference));
  return (Value){image->constants[reference_index(reference)], reference_tag(reference)};
}

// `memory` is that many zeroed bytes, which last as long as the image.
size_t image_completion_bytes(const HeapImage *image);
void image_complete(HeapImage *image, void *memory);
