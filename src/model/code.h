// Installed machine code: a whole function, or a function from one of its loops on.
// It belongs to that function's script and to no isolate.
#pragma once

#include "model/era.h"
#include "model/interned_set.h"
#include "model/lookup_cache.h"
#include "model/variant.h"

// Why machine code hands a frame to the interpreter.
//   WIDENS:   the interpreter will record what the code did not expect.
//   GIVES_UP: no feedback describes it, so the instruction is compiled more plainly next time.
//   INNOCENT: the code was not wrong.
// clang-format off
#define EXIT_REASONS(X) \
  X(NEVER_RAN,     WIDENS,   "the instruction had never run") \
  X(WRONG_TYPE,    WIDENS,   "a value had an unseen type") \
  X(WRONG_SHAPE,   WIDENS,   "a table had an unseen shape") \
  X(WRONG_CALLEE,  WIDENS,   "another function was called") \
  X(NO_VALUE,      WIDENS,   "a table had no value for the key") \
  X(HAS_VALUE,     WIDENS,   "a table had a value for the key") \
  X(METATABLE,     WIDENS,   "a metatable mattered") \
  X(UPVALUE,       WIDENS,   "an upvalue held something else") \
  X(BAD_OPERAND,   GIVES_UP, "an operand was out of the inlined range") \
  X(BOUNDS,        GIVES_UP, "a loop's range went beyond an array that it indexes") \
  X(BUILTIN,       GIVES_UP, "a built-in got arguments that its inlined form does not take") \
  X(TYPED_ARGUMENT, GIVES_UP, "an argument of a typed C function was wrong, or needed converting") \
  X(TYPED_CALL,    INNOCENT, "a typed C function reported an error, or its result needed memory") \
  X(C_TYPE,        WIDENS,   "C data had an unseen type") \
  X(FOREIGN_CALL,  GIVES_UP, "a C function called back, or shared data changed while it ran") \
  X(HELPER_FAILED, WIDENS,   "a helper needed the VM, or memory") \
  X(INTERRUPT,     INNOCENT, "an interrupt was pending") \
  X(RETURN_POLL,   INNOCENT, "an interrupt was pending at a return") \
  X(COUNTDOWN,     INNOCENT, "a count hook was nearly due") \
  X(UNWRITTEN,     INNOCENT, "never taken; it lists the slots that a call has left unwritten") \
  X(STRESS,        INNOCENT, "--stress=deopt") \
  X(BREAKPOINT,    INNOCENT, "a line with a breakpoint was reached")
// clang-format on

#define AS_ENUM(name, consequence, description) EXIT_##name,
typedef enum { EXIT_REASONS(AS_ENUM) EXIT_REASON_COUNT } ExitReason;
#undef AS_ENUM

typedef enum { EXIT_WIDENS, EXIT_GIVES_UP, EXIT_INNOCENT } ExitConsequence;

ExitConsequence exit_reason_consequence(ExitReason reason);
const char *exit_reason_description(ExitReason reason);

// Where an exit finds a word: in a spill slot; from LOCATION_FIRST_REGISTER, in a register, as the
// target numbers them; from LOCATION_FIRST_STACK_WORD, in a part of a stack slot that the exit does
// not write; or from LOCATION_FIRST_CONSTANT, among the code's constants.
typedef uint16_t Location;
enum {
  SPILL_SLOT_COUNT = 128,
  MACHINE_REGISTER_LIMIT = 64,  // no target has more
  LOCATION_FIRST_REGISTER = SPILL_SLOT_COUNT,
  // Each slot from the outermost base up has two: its payload, and then its tag.
  LOCATION_FIRST_STACK_WORD = LOCATION_FIRST_REGISTER + MACHINE_REGISTER_LIMIT,
  LOCATION_FIRST_CONSTANT = LOCATION_FIRST_STACK_WORD + 1024,
  LOCATION_NONE = UINT16_MAX,  // the stack has that word already
};

// A stack slot that an exit must write. The tag word is written whole, so for the function of an
// inlined frame it is that frame's link.
typedef struct ExitSlot {
  int16_t index;  // from the base of the code's outermost frame
  Location tag;
  Location payload;
} ExitSlot;

// How an exit makes an object that the code did without, and puts it on the stack.
typedef enum {
  RECIPE_OBJECT,       // allocates `size_bytes` for an `object_kind`; the next steps are about it
  RECIPE_FIELD,        // stores `width` bytes at `offset`, from the Location `value`
  RECIPE_OWN_ADDRESS,  // stores there the object's own address plus `value`
  RECIPE_SLOT,         // puts the object in the stack slot `slot_index`
  RECIPE_STEP_KIND_COUNT,
} RecipeStepKind;

typedef struct RecipeStep {
  uint8_t kind;
  union {
    uint8_t object_kind;
    uint8_t width;
  };
  union {
    uint16_t size_bytes;
    uint16_t offset;
    uint16_t slot_index;
  };
  Location value;
} RecipeStep;

// It is encoded whole, so it may have no padding.
typedef struct Exit {
  // The interpreter goes on here. That may be before the guard, if nothing since had an effect.
  uint32_t resume_pc : 31;
  uint32_t is_announced : 1;  // the hook has been told of that instruction, and it has been counted
  uint16_t base_index;
  // The top of the stack is this many slots up, plus the word at `top_count` if there is one.
  uint16_t top_index;
  Location top_count;
  uint16_t slot_count;
  uint32_t first_slot;
  uint32_t first_step;
  uint32_t step_count;
  int32_t spent_count;  // instructions that the exit must take from the hook's countdown

  // The instruction that guessed wrong.
  uint32_t guard_pc;
  uint16_t guard_function;  // the Location of its function's id
  uint8_t reason;
  uint8_t guard_growth;  // its feedback_growth() when it was compiled
} Exit;

// What a sample point needs to know of a function that is inlined around it. An *inlining* is an
// index among these plus one, or 0 for the code's own function.
typedef struct InlinedFrame {
  const struct FunctionInfo *info;
  // The inlining that it returns to, and where that is. Frames that have been replaced by tail
  // calls are passed over, since their scripts may be gone. With INLINING_NONE it has replaced them
  // all.
  uint16_t caller;
  uint16_t call_pc;
  bool is_tail_called;
} InlinedFrame;

enum { INLINING_NONE = UINT16_MAX };

// A sample point names its instruction in one word.
static inline uint32_t sample_position(uint16_t inlining, uint16_t pc) {
  return (uint32_t)inlining << 16 | pc;
}
static inline uint16_t sample_position_inlining(uint32_t position) { return position >> 16; }
static inline uint16_t sample_position_pc(uint32_t position) { return (uint16_t)position; }

enum { CODE_WHOLE_FUNCTION = -1 };

// See candidates.h. It is all zeros in code that has never been a candidate.
typedef struct Candidacy {
  struct Code *next;  // NULL while it is not in the ring
  struct Code *previous;
  Era compiled_era;
  Era due_era;               // from which it may be forgotten
  uint64_t general_callees;  // a bit for each of `pinned`
} Candidacy;

typedef struct Code {
  struct Code *older;  // of the same function
  struct FunctionInfo *info;
  int32_t loop_pc;  // or CODE_WHOLE_FUNCTION
  uint32_t offset;  // in the code space; also its entry
  uint32_t size_bytes;
  uint32_t first_stub_offset;  // each exit has a stub, which calls the exit routine
  uint32_t failure_count;      // guards failed in all isolates, since it was made or went stale
  uint32_t hold_count;         // atomic; see code_hold()
  size_t metadata_bytes;       // this struct, with the tables that follow it
  const uint64_t *constants;
  const Exit *exits;
  const ExitSlot *exit_slots;
  const RecipeStep *recipe_steps;
  const InlinedFrame *inlined_frames;  // only if it `has_sample_points`
  const CalleeId *pinned;              // the functions that it may have inlined; see retirement.h
  uint32_t pinned_count;
  uint32_t
      breakpoint_edition;  // of the breakpoints at which it exits, or 0; see debugged_scripts.h
  InternedSet interned;    // the shapes that it has, and any atom that is no constant of a script
  uint8_t variant;         // a Variant
  bool has_sample_points;  // so it is used only while a profile runs
  bool is_stale;           // it fails too often and is to be replaced, or is forgotten; relaxed
  Candidacy candidacy;
  struct DebuggerEntry *symbols;  // or NULL; see code_symbols.h
} Code;

static inline CalleeId exit_guard_function(const Code *code, const Exit *exit) {
  return (CalleeId)code->constants[exit->guard_function - LOCATION_FIRST_CONSTANT];
}

// No isolate may have a frame in it.
void code_free(Code *code);

// A C function that was called directly must return to the code, even if its frame has been handed
// to the interpreter. So a hold keeps the instructions and the exits in memory past code_free().
static inline void code_hold(Code *code) { (void)ADD_RELAXED(code->hold_count, 1); }
void code_release(Code *code);

// The same as code_free() for `newest`, which may be NULL, and all that is older.
void code_free_all(Code *newest);
