// A place in memory, as the builder and lowering describe it before they make a node that accesses
// it: `width` bytes at base + (index << scale) + offset.
#pragma once

#include "jit/ir.h"

typedef struct Address {
  Node *base;
  Node *index;  // may be NULL
  int scale;
  int32_t offset;
  int width;
  const char *member;  // its name in --dump=ir, or NULL
} Address;

// A member of the struct that the node `object` points to.
#define MEMBER(object, Type, member)                                                           \
  ((Address){object, NULL, 0, offsetof(Type, member), sizeof(__typeof__(((Type *)0)->member)), \
             #Type "." #member})
