// An atom is a short string that the whole process shares: a constant or a field name of some
// script. There is only one atom for each text, so two with different addresses are different
// strings.
//
// Atoms are immortal, so shapes and machine code can hold their addresses. They are also capped, so
// everything must work, if more slowly, with a name that is not one. Each has a small id, by which
// lookup caches know it.
#pragma once

#include "model/short_text.h"

// The metatable keys.
// clang-format off
#define EVENTS(X) \
  X(ADD, "__add") X(SUBTRACT, "__sub") X(MULTIPLY, "__mul") X(MODULO, "__mod") X(POWER, "__pow") \
  X(DIVIDE, "__div") X(FLOOR_DIVIDE, "__idiv") X(AND, "__band") X(OR, "__bor") X(XOR, "__bxor") \
  X(SHIFT_LEFT, "__shl") X(SHIFT_RIGHT, "__shr") X(NEGATE, "__unm") X(COMPLEMENT, "__bnot") \
  X(INDEX, "__index") X(NEW_INDEX, "__newindex") X(LENGTH, "__len") X(EQUAL, "__eq") \
  X(LESS, "__lt") X(LESS_EQUAL, "__le") X(CONCAT, "__concat") X(CALL, "__call") \
  X(CLOSE, "__close") X(GC, "__gc") X(MODE, "__mode") X(NAME, "__name") \
  X(METATABLE, "__metatable") X(TO_STRING, "__tostring") X(PAIRS, "__pairs")
// clang-format on

#define AS_ENUM(id, name) EVENT_##id,
typedef enum { EVENTS(AS_ENUM) EVENT_COUNT, EVENT_NONE = EVENT_COUNT } Event;
#undef AS_ENUM

#define EVENT_BIT(event) (1U << (event))

// The events are the first atoms, and exist before any other string.
static inline uint32_t event_atom_id(Event event) { return event + 1; }

// The atom with this text, or NULL. Takes no lock.
String *atom_find(const char *bytes, size_t length, uint32_t hash);
String *atom_find_short(const ShortText *text, size_t length, uint32_t hash);

// The atom with this text, made if need be. NULL for a long string, past the cap, or out of memory.
String *atom_intern(const char *bytes, size_t length);
