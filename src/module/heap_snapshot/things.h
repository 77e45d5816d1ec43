// A heap snapshot is a graph. Each of its nodes stands for a *thing*, which is mostly an object,
// and each of its edges for a *tie*. This says what the ties of a thing are, in a program's terms:
// a function is tied straight to the values of its upvalues, and a coroutine to its frames.
//
// Nothing here changes an object, so a blank stays blank and a stand-in stays in its place. The
// isolate is reading.
#pragma once

#include "heap/references.h"
#include "vm/frames.h"

// The address of each is that of:
typedef enum {
  THING_ROOTS,     // the running lua_State; it has the isolate's roots as its ties
  THING_OBJECT,    // a local Object
  THING_SHARED,    // a shared Object
  THING_UNCOPIED,  // an ImageNode, which a blank would lead to if it were filled
  THING_FRAME,     // the frame's base
  THING_SCRIPT,    // a Script
} ThingKind;

typedef struct Thing {
  const void *address;
  ThingKind kind;
} Thing;

// `value` is an object, as a HeapReference has them.
Thing thing_of_value(Value value);

// The table of globals, or NULL. It is reached through the registry, but is shown as a root.
Table *globals_table(const Isolate *isolate);

// The file's types of edge, in its order. A numbered one has an index in place of a name.
// clang-format off
#define EDGE_TYPES(X) \
  X(VARIABLE, "context") X(ELEMENT, "element") X(PROPERTY, "property") X(INTERNAL, "internal") \
  X(HIDDEN, "hidden") X(SHORTCUT, "shortcut") X(WEAK, "weak")
// clang-format on

#define AS_ENUM(id, text) EDGE_##id,
typedef enum { EDGE_TYPES(AS_ENUM) } EdgeType;
#undef AS_ENUM

static inline bool edge_is_numbered(EdgeType type) {
  return type == EDGE_ELEMENT || type == EDGE_HIDDEN;
}

typedef struct Tie {
  Thing target;
  EdgeType type;
  // An edge that is not numbered is called `name`, followed by `index` unless that is 0. If `name`
  // is NULL it is called after `key`.
  const char *name;
  uint32_t index;
  Value key;
  // The tie is weak, but the target lives as long as both the holder and `key` do.
  bool is_ephemeral;
  Frame frame;  // if the target is one
} Tie;

typedef void TieVisit(void *data, const Tie *tie);

// `frame` is that of the tie which led to the thing.
void thing_visit_ties(Isolate *isolate, Thing thing, const Frame *frame, TieVisit *visit,
                      void *data);
