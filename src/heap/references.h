// What each kind of object refers to, for those who look at a heap and change nothing: the verifier
// and heap snapshots. Marking has a walk of its own, in mark.c, which is made for speed.
//
// The isolate is reading (heap/readers.h) for all of these.
#pragma once

#include "heap/image.h"
#include "model/isolate.h"

typedef enum {
  REFERS_AS_ROOT,        // `name` says which
  REFERS_AS_ITEM,        // of the array part, in the cell `index`, under `key`
  REFERS_AS_ZERO_ITEM,   // under `key`
  REFERS_AS_FIELD,       // in the slot `index`, under `key`, which may be an object too
  REFERS_AS_METATABLE,   // which may be a stand-in
  REFERS_AS_STAND_IN,    // the one that a class keeps for its objects
  REFERS_AS_UPVALUE,     // of a Lua function; `name` is the variable's, or NULL
  REFERS_AS_CONTENT,     // of an Upvalue
  REFERS_AS_C_UPVALUE,   // number `index`, from 0
  REFERS_AS_USER_VALUE,  // likewise
  REFERS_AS_C_TYPE,
  REFERS_AS_STACK_SLOT,  // which machine code may have left unwritten; see model/frame.h
  REFERS_AS_OPEN_UPVALUE,
  REFERS_AS_RESUMER,
  REFERS_AS_HOLDER,  // of a view's bytes
} ReferenceRole;

// The tag of a value that stands for an ImageNode of which the isolate has no copy yet. An object
// that no Lua value can be has its kind as its tag.
enum { TAG_UNCOPIED = TAG_UNRESOLVED };

typedef struct HeapReference {
  ReferenceRole role;
  uint32_t index;
  Value value;
  Value key;
  const char *name;
} HeapReference;

// It gets only references whose value or key is an object, and no entry whose value is nil. Weak
// ones are among them.
typedef void ReferenceVisit(void *data, const HeapReference *reference);

// The running thread is a root too, and is left to the caller.
void references_of_roots(Isolate *isolate, ReferenceVisit *visit, void *data);

// The object may be shared. A blank has none.
void references_of_object(Isolate *isolate, const Object *object, ReferenceVisit *visit,
                          void *data);

// Those that a copy of the node would have. The `origin` of a blank is such a node.
void references_of_image_node(Isolate *isolate, const ImageNode *node, ReferenceVisit *visit,
                              void *data);

// The function of a closure's node.
const struct FunctionInfo *image_node_function(const Isolate *isolate, const ImageNode *node);

// TABLE_WEAK_KEYS and TABLE_WEAK_VALUES, as its metatable's __mode has them now.
uint8_t table_weakness(const Table *table);

// What freeing a local object would give back: its cell and its blocks, with their slack, and any
// external bytes that it holds. That leaves out a type's lookup caches.
size_t object_charged_bytes(const Object *object);
