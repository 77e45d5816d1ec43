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
  X(HELPER,      RELATIVE, "the veneer of a helper") \
  X(ROUTINE,     RELATIVE, "the veneer of a routine") \
  X(CODE,        WIDE,     "this code's Code") \
  X(CODE_OFFSET, NARROW,   "this code's offset in the code space, shifted left that far") \
  X(ROUTINE_ADDRESS, WIDE, "the address of a routine")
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
  VECTOR(RecipeStep) recipe_steps;
  VECTOR(ExitConstant) constants;
  uint32_t first_stub_offset;
  uint32_t sunk_count;  // allocations that were removed
} Output;

// The machine code that all compiled code shares; see vm/jit/routines.h. A function with no code
// has entry 0, where the first one's veneer is, so calling it lands there.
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
  X(SAVE_WORDS,       save_words,       "copies the general registers that C may change to the MachineFrame") \
  X(SAVE_ALL,         save_all,         "copies every register") \
  X(RESTORE_WORDS,    restore_words,    "undoes SAVE_WORDS") \
  X(RESTORE_ALL,      restore_all,      "undoes SAVE_ALL") \
  X(EXIT,             exit,             "runs exit_take(), and leaves or comes back")
// clang-format on

#define AS_ENUM(id, name, description) ROUTINE_##id,
typedef enum { ROUTINES(AS_ENUM) ROUTINE_COUNT } Routine;
#undef AS_ENUM
