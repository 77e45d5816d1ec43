// Feedback is what each instruction has met so far, in any isolate: the types of its operands, the
// shapes of its tables, the functions that it called. The interpreter records it, and uses the
// field records as inline caches. The compiler speculates that the future will look the same. An
// instruction together with its feedback is a *site*.
//
// Writers:  any interpreter, with relaxed atomics, and only when something is new.
// Readers:  any interpreter; a compile job takes a copy.
//
// Feedback only grows, so a function is recompiled only so many times, until all of the function's
// is forgotten at once (vm/forgetting.h). An instruction that records anything sets a flag or a
// type whenever it runs, so all zeros means that it has not run since.
#pragma once

#include "model/lookup_cache.h"
#include "model/shape.h"

// What an opcode records: which flags it sets, and which arm of the union in Feedback it uses.
typedef enum {
  FEEDBACK_NONE,
  FEEDBACK_FIELD,     // indexing by a constant name: the flags for indexing and names, and `field`
  FEEDBACK_KEY,       // indexing by any other key: the flags for indexing and keys, and `key`
  FEEDBACK_OPERATOR,  // the flags for operators
  FEEDBACK_LENGTH,    // the operand's tag
  FEEDBACK_CONCAT,    // the operands' tags
  FEEDBACK_FOR,       // the flags for operators, which say what kind of loop it is
  FEEDBACK_CALL,      // the flags for calls, and `callees`
  FEEDBACK_TABLE,     // a table constructor: `constructor`
  FEEDBACK_UPVALUE,   // reading an upvalue: the flags for upvalues, and `content`
} FeedbackKind;

// ---- Flags ----
// The top bits mean the same at every site. Those below SEEN_FIRST_COMMON_BIT are numbered anew for
// each FeedbackKind, so a flag means nothing at a site of another kind.

enum {
  SEEN_FIRST_COMMON_BIT = 13,
  // Set by tiering.c when machine code is replaced: a guard here failed too often, though the
  // interpreter then found nothing new to record.
  SEEN_FAILURE = 1 << 13,
  // The same has happened twice, or for a reason that feedback cannot describe. From now on machine
  // code must have a way to go on where a guess fails.
  SEEN_BAD_GUESS = 1 << 14,
  // It called a metamethod, coerced a string, raised an error, or met operands that no other flag
  // describes.
  SEEN_GENERIC = 1 << 15,
};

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
  // EQUAL: one of such a pair was a full userdata, and the other was not. Where this is not set,
  // one test of a tag rules out C data, which can equal a value of any type.
  SEEN_LONE_USERDATA = 1 << 6,
};

// Indexing, by a name or by a key: what was indexed, and where the value was.
enum {
  SEEN_OWN = 1 << 5,         // the table itself had a value for the key
  SEEN_NO_VALUE = 1 << 6,    // it had none, and no metatable
  SEEN_METATABLE = 1 << 7,   // it had none, and a metatable that led to no function call
  SEEN_STRING = 1 << 8,      // a read from a string, through tables alone
  SEEN_USERDATA = 1 << 9,    // a read from a full userdata that found a value, through tables alone
  SEEN_GUARDED = 1 << 10,    // a store to a table with TABLE_IS_GUARDED or TABLE_IS_MAPPED
  SEEN_ZERO_CELL = 1 << 11,  // with SEEN_ARRAY: key 0, in a table that has the cell for it
  SEEN_FLOAT_KEY = 1 << 12,  // a float with an integer's value; other flags describe that integer
  SEEN_INDEXING_END = 1 << 13,
};
_Static_assert(SEEN_INDEXING_END <= 1 << SEEN_FIRST_COMMON_BIT, "the flags for indexing have room");

// No store has SEEN_STRING, so there its bit says that the key had a slot, which held nil.
enum { SEEN_VACANT_SLOT = SEEN_STRING };

// FEEDBACK_KEY: what the key was.
enum {
  SEEN_ARRAY = 1 << 0,        // an integer within the array's length, or see SEEN_ZERO_CELL
  SEEN_APPEND = 1 << 1,       // in a store, the integer just past that length
  SEEN_INTEGER_KEY = 1 << 2,  // any other integer
  SEEN_STRING_KEY = 1 << 3,
  SEEN_OTHER_KEY = 1 << 4,
};

// FEEDBACK_FIELD: the tables that `field` does not list.
enum {
  SEEN_DICTIONARY = 1 << 0,   // one with a shape of its own
  SEEN_MANY_SHAPES = 1 << 1,  // one with a shared shape, when the list was full
  SEEN_SAME_SLOT = 1 << 2,    // one whose shape has the name where the first shape has it
};

// GET_VARARG has only SEEN_INTEGER_KEY, SEEN_STRING_KEY for "n", and SEEN_GENERIC for any other
// key.

// GET_GLOBAL and SET_GLOBAL: the upvalue that they index was not a settled table (upvalue.h).
enum { SEEN_UNSETTLED = 1 << 3 };

// FEEDBACK_UPVALUE: the content ids that differed from `content`.
enum { SEEN_OTHER_FUNCTION = 1 << 0, SEEN_OTHER_CONTENT = 1 << 1 };

// CALL, TAIL_CALL and ITERATE_CALL. A callee that is neither a function nor SEEN_CALLABLE is
// SEEN_GENERIC.
enum {
  SEEN_CALL = 1 << 0,
  SEEN_MANY_CALLEES = 1 << 1,  // one that `callees` had no room for
  SEEN_CALLABLE = 1 << 2,      // a table whose __call is a Lua function
  SEEN_INDIRECT = 1 << 3,      // a built-in did work that a direct call of it cannot do
  SEEN_OTHER_COUNT = 1 << 4,   // all the results were wanted, and there was not exactly one
};

// The metamethod feedback of an instruction that indexes (bytecode.h): what the receiver was.
enum {
  SEEN_EMPTY_RECEIVER = 1 << 5,  // a table with the empty shape
  SEEN_TABLE_RECEIVER = 1 << 6,  // any other table
  SEEN_OTHER_RECEIVER = 1 << 7,
};

// The metamethod feedback of any instruction: where the metatable had the metamethod. The number in
// SEEN_METHOD_SLOT is one more than the first such slot, or 0. Two threads that set it at once may
// leave a wrong number, which costs only a guard that fails.
enum {
  SEEN_METHOD_SLOT_SHIFT = 8,
  SEEN_METHOD_SLOT_LIMIT = 15,
  SEEN_METHOD_SLOT = SEEN_METHOD_SLOT_LIMIT << SEEN_METHOD_SLOT_SHIFT,
  SEEN_OTHER_METHOD_SLOT = 1 << 12,
};

// The slot that such flags agree on, or -1.
static inline int seen_method_slot(uint16_t flags) {
  if (flags & SEEN_OTHER_METHOD_SLOT) return -1;
  return ((flags & SEEN_METHOD_SLOT) >> SEEN_METHOD_SLOT_SHIFT) - 1;
}

// ---- Records ----

enum { FEEDBACK_SHAPE_COUNT = 4, FEEDBACK_CALLEE_COUNT = 3 };

// The inline cache of a site with a constant name. The low half is the id of the first shared shape
// that the site met, and the high half says what to do for that shape. It is set once and as a
// whole, so no thread sees the halves disagree.
typedef uint32_t FieldCache;

// The shape lacks the name. A smaller number is its slot, and a greater one is the id of the shape
// that a store leads to.
enum { FIELD_ABSENT = SHAPE_KEY_LIMIT };
static_assert((int)FIELD_ABSENT < (int)SHAPE_ID_FIRST_COUNTED, "no transition looks like a slot");

// A site has a count on each shape that it names: those that it has met, and that transition.
enum { FEEDBACK_NAMED_SHAPE_LIMIT = FEEDBACK_SHAPE_COUNT + 1 };

enum { FEEDBACK_LENGTH_CLASS_COUNT = 8 };

// What NEW_TABLE has learned from the tables that it has made; see vm/constructor_sizes.h.
typedef struct ConstructorFeedback {
  // The room to give a table, which still fits in one piece.
  uint8_t slot_count;
  uint8_t array_count;
  // What that array's room is chosen from. The counts stop at their greatest value.
  uint8_t longest;
  uint8_t sample_count;
  uint8_t length_counts[FEEDBACK_LENGTH_CLASS_COUNT];
} ConstructorFeedback;

// The low half of the address of a Bytecode, or 0. The high half is taken to be the caller's.
typedef uint32_t CalleeGuess;

typedef struct Feedback {
  uint16_t flags;
  // The tags of: the result of a GET_ instruction; the first result of a CALL that wants
  // any; the items that `ipairs` has given; the operand of LENGTH; the operands of CONCAT; the
  // items that a store into an array part has replaced by a value with another tag.
  TagSet types;
  union {
    struct {
      FieldCache first;
      uint16_t other_shapes[FEEDBACK_SHAPE_COUNT - 1];  // ids; 0 is free
      uint16_t dictionary_slot;  // where the name last was; checked against the key
    } field;
    // The tables that were indexed by a string. If they have all had one shared shape, the compiler
    // knows the slot wherever inlining makes the key a constant. The site has a count on it.
    struct {
      uint32_t shape;  // the id of the first, or 0
      uint32_t has_other_shapes;
    } key;
    // Distinct callees in order of arrival; 0 is free. A function is registered before it is named.
    CalleeId callees[FEEDBACK_CALLEE_COUNT];
    // What a call has in their place if the process compiles nothing; see vm/callee_guesses.h.
    CalleeGuess callee_guess;
    // GET_UPVALUE: the first content id (upvalue.h) that it met.
    uint32_t content;
    ConstructorFeedback constructor;
  };
} Feedback;

_Static_assert(sizeof(Feedback) == 16, "the interpreter finds feedback at twice the offset of pc");

// A number that rises whenever something new is recorded. If it is the same when a guard fails as
// when the guard was compiled, compiling again would give the same guard.
static inline uint8_t feedback_growth(const Feedback *feedback) {
  int growth = __builtin_popcount(LOAD_RELAXED(feedback->flags) & ~SEEN_FAILURE) +
               __builtin_popcount(LOAD_RELAXED(feedback->types)) +
               (LOAD_RELAXED(feedback->field.first) != 0);
  for (size_t i = 0; i < COUNT_OF(feedback->field.other_shapes); i++) {
    growth += LOAD_RELAXED(feedback->field.other_shapes[i]) != 0;
  }
  return (uint8_t)growth;
}
