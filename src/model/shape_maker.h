// A shared shape records which isolate made it, so that a memory limit can tell an isolate's own
// shapes from those that others have left in its scripts (heap/interned_charge.c). The record lies
// after the keys, since a dictionary has no use for it.
#pragma once

#include "model/shape.h"

// No two isolates of a process have the same one. A shape that no isolate made has 0.
typedef uint64_t MakerSerial;

// For a shape that is counted. Access to it is relaxed.
static inline MakerSerial *shape_maker(const Shape *shape) {
  return (MakerSerial *)&shape->keys[shape->count];
}
