// What the compiler gives back. Like the job it is plain data: whatever depends on the process is
// a symbol, which the linker resolves through the job's bindings.
#pragma once

#include "base/arena.h"
#include "model/code.h"

// A symbol is a number that is known only when the code is linked. Its `index` says which of its
// kind. It is unsigned, and has at most the bits of its row.
// clang-format off
//  name  bits  value
#define SYMBOL_KINDS(X) \
  X(NONE,            64, "zero") \
  X(STRING,          64, "a string of the job") \
  X(STRING_HASH,     32, "its hash") \
  X(KEY_CHECK,       32, "its key_check()") \
  X(ATOM_ID,         32, "its atom id") \
  X(SHAPE,           64, "a shape of the job") \
  X(FUNCTION,        64, "the info of a function of the job") \
  X(FUNCTION_ID,     32, "its id") \
  X(BUILTIN,         64, "the address of a built-in") \
  X(TABLES,          64, "the address that many bytes into the HelperTables") \
  X(HELPER,          32, "the offset in the code space of a helper's veneer") \
  X(ROUTINE,         32, "the same for a routine") \
  X(CODE,            64, "this code's Code") \
  X(CODE_OFFSET,     64, "this code's offset in the code space, shifted left that far") \
  X(ROUTINE_ADDRESS, 64, "the address of a routine") \
  X(KEY_HASH_SEED,   64, "this process's seed for shape_hash_bits()")
// clang-format on

#define AS_ENUM(name, bits, description) SYMBOL_##name,
typedef enum { SYMBOL_KINDS(AS_ENUM) SYMBOL_KIND_COUNT } SymbolKind;
#undef AS_ENUM

static inline int symbol_bits(SymbolKind kind) {
#define AS_BITS(name, bits, description) bits,
  static const uint8_t all[] = {SYMBOL_KINDS(AS_BITS)};
#undef AS_BITS
  return all[kind];
}

typedef struct Symbol {
  SymbolKind kind;
  uint32_t index;
} Symbol;

// A number that no other symbol has.
static inline uint32_t symbol_number(Symbol symbol) {
  return symbol.index * SYMBOL_KIND_COUNT + symbol.kind;
}

enum { PATCH_KIND_BITS = 4, PATCH_KIND_LIMIT = 1 << PATCH_KIND_BITS };

// The linker itself adds a value to eight bytes of code or data. Each target numbers its other
// kinds of patch from PATCH_FIRST_OF_TARGET, for the ways in which its instructions hold numbers.
enum { PATCH_64_BITS, PATCH_FIRST_OF_TARGET };

// A place in the code that is to get a symbol's value.
typedef struct Relocation {
  uint32_t at : 32 - PATCH_KIND_BITS;
  uint32_t patch : PATCH_KIND_BITS;
  Symbol symbol;
} Relocation;

// A constant that an exit writes to the stack. Its value is the sum of both parts.
typedef struct ExitConstant {
  uint64_t bits;
  Symbol symbol;
} ExitConstant;

// Sets of instructions that not every processor of a kind has. Each target gives the bits their
// meaning.
typedef uint32_t ProcessorFeatures;

// One place at which a function has been inlined. The output's list of these is numbered from 1,
// and an *inlining* of 0 stands for the outermost function. A caller comes before its callees.
typedef struct InlinedCall {
  uint16_t function;  // of the job
  uint16_t caller;    // an inlining
  uint16_t call_pc;   // in the caller
} InlinedCall;

// The machine code from `offset` up to the next position was made for this instruction.
typedef struct CodePosition {
  uint32_t offset;
  uint16_t inlining;
  uint16_t pc;
} CodePosition;

typedef struct Output {
  VECTOR(uint8_t) bytes;
  VECTOR(Relocation) relocations;
  VECTOR(Exit) exits;
  VECTOR(ExitSlot) exit_slots;
  VECTOR(RecipeStep) recipe_steps;
  VECTOR(ExitConstant) constants;
  VECTOR(InlinedCall) inlined_calls;  // only if the job `wants_positions` or `has_sample_points`
  VECTOR(CodePosition) positions;     // only if it `wants_positions`; the first is at offset 0
  uint32_t first_stub_offset;
  uint32_t sunk_count;         // allocations that were removed
  ProcessorFeatures features;  // those that its instructions need
} Output;

// The index in the job of the function that an inlining stands for.
static inline uint16_t output_inlined_function(const Output *output, uint16_t inlining) {
  return inlining ? output->inlined_calls.items[inlining - 1].function : 0;
}

// A *routine* is machine code that all compiled code shares. Each target writes them in assembly;
// see vm/jit/routines.h. A function with no code has entry 0, where the veneer of the first routine
// is, so calling it lands there.
// clang-format off
#define ROUTINES(X) \
  X(LEAVE_TO_CALL,    leave_to_call,    "leaves with STEP_CALL") \
  X(LEAVE_TO_RETURN,  leave_to_return,  "leaves with STEP_RETURN") \
  X(LEAVE,            leave,            "leaves with the step that it is given") \
  X(GROW_STACK,       grow_stack,       "makes room for a frame") \
  X(CALL_C,           call_c,           "calls a C function and moves its results down") \
  X(CALL_OTHER,       call_other,       "calls any value but a Lua function") \
  X(CALL_METAMETHOD,  call_metamethod,  "calls what an operation has pushed") \
  X(OPERATE,          operate,          "runs operation_start()") \
  X(RESUME_OPERATION, resume_operation, "runs operation_resume()") \
  X(ANNOUNCE,         announce,         "runs event_announce(), and leaves or comes back") \
  X(SAVE_WORDS,       save_words,       "copies the general registers that C may change to the machine frame") \
  X(SAVE_ALL,         save_all,         "copies every register") \
  X(RESTORE_WORDS,    restore_words,    "undoes SAVE_WORDS") \
  X(RESTORE_ALL,      restore_all,      "undoes SAVE_ALL") \
  X(EXIT,             exit,             "runs exit_take(), and leaves or comes back")
// clang-format on

#define AS_ENUM(id, name, description) ROUTINE_##id,
typedef enum { ROUTINES(AS_ENUM) ROUTINE_COUNT } Routine;
#undef AS_ENUM
