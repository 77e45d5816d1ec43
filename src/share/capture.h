// Capturing turns the objects of an isolate into the nodes of an image (heap/image.h). The caller
// names the roots and says what is special to it. It then makes the constants last: a snapshot
// keeps them in memory, and an archive writes them out.
//
// Nothing here collects or runs Lua code. The isolate is reading. Out of memory, or past
// IMAGE_INDEX_LIMIT, each function jumps to the arena's `on_exhausted`.
#pragma once

#include "base/word_map.h"
#include "heap/image.h"
#include "model/isolate.h"
#include "share/place.h"

// A constant as the isolate has it. The payload is:
typedef enum {
  CONSTANT_BITS,        // a number, a light userdata or a dead key
  CONSTANT_STRING,      // any String
  CONSTANT_C_FUNCTION,  // that function
  CONSTANT_SHARED,      // an object of a shared table
  CONSTANT_SCRIPT,      // a Script
  CONSTANT_FUNCTION,    // a FunctionInfo. The detail is the constant of its script.
  CONSTANT_SHAPE,       // a shared Shape. The detail is the node of a table that has it.
  CONSTANT_USERDATA,    // a Userdata. The detail is its node.
} ConstantKind;

typedef struct CapturedConstant {
  Payload as;
  ConstantKind kind;
  uint32_t detail;
} CapturedConstant;

typedef struct CapturedObject {
  void *address;
  PathStep place;  // where it was first met, which is at the end of one of the shortest paths
} CapturedObject;

// The caller sets the first four fields, and the rest to zero.
typedef struct Capture {
  Isolate *isolate;
  Arena *arena;
  // It is asked about each value that has an address, other than a string, until that has been
  // captured. If it returns true, it has set `*reference`. It must do so for a thread.
  bool (*intercept)(struct Capture *capture, Value value, const PathStep *place,
                    Reference *reference);
  // The nodes and constants must not depend on this process's hashes. So a dictionary forgets the
  // keys that have no value.
  bool is_reproducible;

  VECTOR(ImageNode) nodes;
  VECTOR(CapturedObject *) objects;  // one for each node
  VECTOR(Reference) references;
  VECTOR(CapturedConstant) constants;
  VECTOR(Reference) prompt_nodes;
  int expanded_count;  // the nodes that have their references
  WordMap known;
} Capture;

// What an object refers to is captured only by capture_expand().
Reference capture_value(Capture *capture, Value value, PathStep place);

// Makes a node with NODE_IS_GIVEN, by which the value is known from then on.
Reference capture_as_given(Capture *capture, Value value, PathStep place);

// Captures all that the nodes so far lead to.
void capture_expand(Capture *capture);

// Expands, and lists the prompt nodes. Only strings may be captured afterwards.
void capture_finish(Capture *capture);

// What an image is to have for a CONSTANT_USERDATA. The bytes are still the original's.
ImageUserdata capture_userdata_contents(Userdata *userdata);

static inline const PathStep *capture_place(const Capture *capture, Reference node) {
  return &capture->objects.items[reference_index(node)]->place;
}
