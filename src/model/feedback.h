// What each instruction has met, in any isolate. The interpreter records it, uses the field
// records as inline caches, and the compiler speculates on it.
//
// Writers:  any interpreter, with relaxed atomics, and only when something is new.
// Readers:  any interpreter; a compile job takes a copy.
// It only grows, so recompiling ends. An instruction that records anything always sets a flag or a
// type when it runs, so all zeros means that it has never run.
#pragma once

#include "model/lookup_cache.h"

// What an opcode records: which flags it sets, and which arm of the union in Feedback it uses.
typedef enum {
  FEEDBACK_NONE,
  FEEDBACK_FIELD,     // indexing by a constant name: the flags for indexing, and `field`
  FEEDBACK_KEY,       // indexing by any other key: the flags for indexing
  FEEDBACK_OPERATOR,  // the flags for operators, and `metamethod`
  FEEDBACK_LENGTH,    // the operand's tag, and `metamethod`
  FEEDBACK_CONCAT,    // the operands' tags
  FEEDBACK_FOR,       // the flags for operators, which say what kind of loop it is
  FEEDBACK_CALL,      // the flags for calls, and `callees`
  FEEDBACK_TABLE,     // a table constructor: `constructor`
} FeedbackKind;

// Any instruction: it called a metamethod, coerced a string, raised an error, or met operands that
// no other flag describes.
enum { SEEN_GENERIC = 1 << 15 };

// Any instruction, set by deoptimisation: a count of the recompilations that its guards caused
// though nothing new was recorded, and that machine code needs a way to go on where they fail.
enum { SEEN_ONE_FAILURE = 1 << 12, SEEN_FAILURES = 3 << 12, SEEN_BAD_GUESS = 1 << 14 };

// Arithmetic, bitwise operators and comparisons, by operands B and C (A and B in a test) as the
// instruction has them. A unary operator and an immediate count as an integer on the right.
// FOR_PREPARE: INTEGERS for three integers, INTEGER_FLOAT for an integer loop with a float limit,
// FLOATS for a float loop.
enum {
  SEEN_INTEGERS = 1 << 0,
  SEEN_FLOATS = 1 << 1,
  SEEN_INTEGER_FLOAT = 1 << 2,
  SEEN_FLOAT_INTEGER = 1 << 3,
  SEEN_STRINGS = 1 << 4,   // LESS, LESS_EQUAL and EQUAL
  SEEN_IDENTITY = 1 << 5,  // EQUAL: any other pair, settled with no metamethod
};

// Indexing, to read or to write.
enum {
  SEEN_ARRAY = 1 << 0,        // an integer key within the array's length
  SEEN_APPEND = 1 << 1,       // a store to the key just past that length
  SEEN_INTEGER_KEY = 1 << 2,  // any other integer key
  SEEN_STRING_KEY = 1 << 3,   // GET_TABLE and SET_TABLE only
  SEEN_OTHER_KEY = 1 << 4,
  SEEN_OWN = 1 << 5,         // the table itself had a value for the key
  SEEN_NO_VALUE = 1 << 6,    // it had none, and no metatable
  SEEN_METATABLE = 1 << 7,   // it had none, and a metatable that led to no function call
  SEEN_STRING = 1 << 8,      // a read from a string, through tables alone
  SEEN_DICTIONARY = 1 << 9,  // a constant name, in a dictionary
  SEEN_MANY_SHAPES = 1 << 10,
  SEEN_GUARDED = 1 << 11,   // a store to a table with TABLE_IS_GUARDED
  SEEN_USERDATA = 1 << 11,  // a read from a full userdata that found a value, through tables alone
};

// CALL, TAIL_CALL and ITERATE_CALL. A callee reached through __call is SEEN_GENERIC.
enum { SEEN_CALL = 1 << 0, SEEN_MANY_CALLEES = 1 << 1 };

enum { FEEDBACK_SHAPE_COUNT = 4, FEEDBACK_CALLEE_COUNT = 3 };

// The first shared shape that a site with a constant name met, in the low half, and in the high
// half what to do for it. It is set once, as a whole.
typedef uint32_t FieldCache;
enum {
  FIELD_ABSENT = 0x7fff,      // the shape lacks the name; smaller numbers are its slot
  FIELD_TRANSITION = 0x8000,  // plus the id of the shape that a store leads to
};

typedef struct Feedback {
  uint16_t flags;
  // The tags of: the result of a GET_ instruction; the first result of a CALL that wants a fixed
  // number; the operand of LENGTH; the operands of CONCAT.
  TagSet types;
  union {
    struct {
      FieldCache first;
      uint16_t other_shapes[FEEDBACK_SHAPE_COUNT - 1];  // ids; 0 is free
      uint16_t dictionary_slot;  // where the name last was; checked against the key
    } field;
    // Distinct callees in order of arrival; 0 is free. A function is registered before it is named.
    CalleeId callees[FEEDBACK_CALLEE_COUNT];
    // An operator: the first metamethod that it called, if that was a Lua function.
    CalleeId metamethod;
    // NEW_TABLE: the room that tables from here went on to need, if they still fit in one piece.
    struct {
      uint8_t slot_count;
      uint8_t array_count;
    } constructor;
  };
} Feedback;

_Static_assert(sizeof(Feedback) == 16, "the interpreter finds feedback at twice the offset of pc");

// How much has been recorded. It rises whenever something new is.
static inline uint8_t feedback_growth(const Feedback *feedback) {
  int growth = __builtin_popcount(LOAD_RELAXED(feedback->flags) & ~SEEN_FAILURES) +
               __builtin_popcount(LOAD_RELAXED(feedback->types)) +
               (LOAD_RELAXED(feedback->field.first) != 0);
  for (size_t i = 0; i < COUNT_OF(feedback->field.other_shapes); i++) {
    growth += LOAD_RELAXED(feedback->field.other_shapes[i]) != 0;
  }
  return (uint8_t)growth;
}
