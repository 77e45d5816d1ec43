// The few macros that every layer uses. It also brings in the hints to the C compiler, the atomic
// operations, and the standard headers for `bool`, `size_t`, the sized integers and assert().
#pragma once

#include "platform/atomics.h"
#include "platform/hints.h"

// How many items ahead a loop over pointers asks for what they point to.
enum { PREFETCH_DISTANCE = 16 };

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, Type, member) ((Type *)((char *)(pointer) - offsetof(Type, member)))
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(size, unit) (((size) + (unit) - 1) / (unit) * (unit))
