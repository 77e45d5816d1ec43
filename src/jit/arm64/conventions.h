// Where machine code finds things on arm64: the isolate, its own frame on the C stack, and the
// frames on the Lua stack. The compiler and the routines both go by this file.
#pragma once

#include "jit/arm64/assembler.h"
#include "model/isolate.h"

#define FIELD(base, Type, member) at(base, offsetof(Type, member))

// Offsets reach much further up than down, so ROOT points to the start of the isolate.
static inline Arm64Address isolate_field(IsolateFieldId field) {
  return at(ROOT, isolate_field_offset(field));
}

// The one frame on the C stack that all machine code runs in, from machine_run() until it leaves.
// Calls between compiled functions add nothing to it, so nothing in it survives one.
typedef struct MachineFrame {
  uint64_t words[LOCATION_FIRST_REGISTER + REGISTER_COUNT];  // by Location
} MachineFrame;

// Compiled code never moves the stack pointer from the MachineFrame.
static inline Arm64Address frame_word(int location) {
  return at(SP, (int)offsetof(MachineFrame, words) + location * (int)sizeof(uint64_t));
}

// Where the tag of a Value that a helper has returned waits for its HELPER_TAG node. Scratch
// registers are never saved, so their words are free.
static inline Arm64Address helper_tag(void) {
  return frame_word(LOCATION_FIRST_REGISTER + SCRATCH);
}

// From a Lua frame's base to its link.
enum { LINK_OFFSET = (int)offsetof(Value, tag) - (int)sizeof(Value) };

enum { SLOT_SHIFT = 4 };
_Static_assert(sizeof(Value) == 1 << SLOT_SHIFT, "counts become sizes by a shift");
_Static_assert(JOB_LENGTH_LIMIT <= 1 << MARKER_PC_BITS && VARIANT_COUNT <= 1 << MARKER_VARIANT_BITS,
               "a marker holds any pc and any variant");

// Every exit's stub calls the same two instructions, which follow the address of the Code.
enum { EXIT_STUB_BYTES = INSTRUCTION_BYTES, EXIT_LEAD_BYTES = 8 + 2 * INSTRUCTION_BYTES };

static inline Symbol routine_symbol(Routine routine) { return (Symbol){SYMBOL_ROUTINE, routine}; }
static inline Symbol helper_symbol(Helper helper) { return (Symbol){SYMBOL_HELPER, helper}; }
