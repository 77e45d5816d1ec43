// What the compiler gives back. Like the job it is plain data: whatever depends on the process is
// a symbol, which the linker resolves through the job's bindings.
#pragma once

#include "base/arena.h"
#include "model/code.h"

// How a symbol's value goes into code: as 64 or 32 bits added to what is there, or as the distance
// from the end of a 32-bit field.
typedef enum { PATCH_WIDE, PATCH_NARROW, PATCH_RELATIVE } Patch;

// clang-format off
#define SYMBOL_KINDS(X) \
  X(NONE,        WIDE,     "zero") \
  X(STRING,      WIDE,     "a string of the job") \
  X(STRING_HASH, NARROW,   "its hash") \
  X(ATOM_ID,     NARROW,   "its atom id") \
  X(SHAPE,       WIDE,     "a shape of the job") \
  X(FUNCTION,    WIDE,     "the info of a function of the job") \
  X(FUNCTION_ID, NARROW,   "its id") \
  X(BUILTIN,     WIDE,     "the address of a built-in") \
  X(TABLES,      WIDE,     "the address that many bytes into the HelperTables") \
  X(HELPER,      RELATIVE, "a helper") \
  X(ROUTINE,     RELATIVE, "a routine") \
  X(CODE,        WIDE,     "this code's Code") \
  X(CODE_OFFSET, NARROW,   "this code's offset in the code space, shifted left that far")
// clang-format on

#define AS_ENUM(name, patch, description) SYMBOL_##name,
typedef enum { SYMBOL_KINDS(AS_ENUM) SYMBOL_KIND_COUNT } SymbolKind;
#undef AS_ENUM

static inline Patch symbol_patch(SymbolKind kind) {
#define AS_PATCH(name, patch, description) PATCH_##patch,
  static const uint8_t patches[] = {SYMBOL_KINDS(AS_PATCH)};
#undef AS_PATCH
  return (Patch)patches[kind];
}

typedef struct Symbol {
  SymbolKind kind;
  uint32_t index;
} Symbol;

typedef struct Relocation {
  uint32_t at;
  Symbol symbol;
} Relocation;

// Its value is the sum of both parts.
typedef struct ExitConstant {
  uint64_t bits;
  Symbol symbol;
} ExitConstant;

typedef struct Output {
  VECTOR(uint8_t) bytes;
  VECTOR(Relocation) relocations;
  VECTOR(Exit) exits;
  VECTOR(ExitSlot) exit_slots;
  VECTOR(RemakeStep) remake_steps;
  VECTOR(ExitConstant) constants;
  uint32_t first_stub_offset;
  uint32_t sunk_count;  // allocations that were removed
} Output;

// The shared pieces of machine code at the start of the code space. A function with no code has
// entry 0, so calling it lands in the first.
// clang-format off
#define ROUTINES(X) \
  X(LEAVE_TO_CALL,    "leaves with STEP_CALL") \
  X(LEAVE_TO_RETURN,  "leaves with STEP_RETURN") \
  X(LEAVE,            "leaves with the step that it is given") \
  X(ENTER,            "makes the MachineFrame; the only one that C calls") \
  X(GROW_STACK,       "makes room for a frame") \
  X(CALL_C,           "calls a C function and moves its results down") \
  X(CALL_OTHER,       "calls any value but a Lua function") \
  X(CALL_METAMETHOD,  "calls what an operation has pushed") \
  X(OPERATE,          "runs operation_start()") \
  X(RESUME_OPERATION, "runs operation_resume()") \
  X(SAVE_WORDS,       "copies the general registers that C may change to the MachineFrame") \
  X(SAVE_ALL,         "copies every register") \
  X(RESTORE_WORDS,    "undoes SAVE_WORDS") \
  X(RESTORE_ALL,      "undoes SAVE_ALL") \
  X(EXIT,             "runs exit_take(), and leaves or comes back")
// clang-format on

#define AS_ENUM(name, description) ROUTINE_##name,
typedef enum { ROUTINES(AS_ENUM) ROUTINE_COUNT } Routine;
#undef AS_ENUM

// An odd number of cache lines, so that the routines spread over the cache's sets.
enum { ROUTINE_STRIDE_BYTES = 7 * 64 };

static inline uint32_t routine_offset(Routine routine) { return routine * ROUTINE_STRIDE_BYTES; }
