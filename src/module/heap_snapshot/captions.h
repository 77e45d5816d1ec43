// What a heap snapshot says about a thing itself: its type, its name and its size. The developer
// tools group nodes of the type "object" by name, so that name is a *class*: the same for things
// that a program makes alike.
#pragma once

#include "module/heap_snapshot/things.h"

// The file's types of node, in its order. The tools know some only by their place, so all are here.
// clang-format off
#define NODE_TYPES(X) \
  X(HIDDEN, "hidden") X(ARRAY, "array") X(STRING, "string") X(OBJECT, "object") X(CODE, "code") \
  X(CLOSURE, "closure") X(REGEXP, "regexp") X(NUMBER, "number") X(NATIVE, "native") \
  X(SYNTHETIC, "synthetic") X(JOINED, "concatenated string") X(SLICED, "sliced string")
// clang-format on

#define AS_ENUM(id, text) NODE_TYPE_##id,
typedef enum { NODE_TYPES(AS_ENUM) } NodeType;
#undef AS_ENUM

// The name of a node or an edge, in any bytes. What does not fit is cut off.
typedef struct Caption {
  size_t length;
  char bytes[1024];
} Caption;

void caption_add(Caption *caption, const char *bytes, size_t length);
void caption_add_text(Caption *caption, const char *text);
void caption_add_number(Caption *caption, int64_t number);

// Adds the thing's name. `frame` is that of the tie which led to it.
NodeType caption_add_thing(Caption *caption, const Isolate *isolate, Thing thing,
                           const Frame *frame);

// For a key that is not an object, or is a string.
void caption_add_key(Caption *caption, Value key);

size_t thing_size_bytes(Thing thing);
