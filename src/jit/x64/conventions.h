// Where machine code finds things on x86-64: the isolate, its own frame on the C stack, and the
// frames on the Lua stack. The compiler and the routines both go by this file.
#pragma once

#include "jit/x64/assembler.h"
#include "model/isolate.h"

#define FIELD(base, Type, member) at(base, offsetof(Type, member))

// ROOT points this far into the isolate, so that its first 256 bytes have one-byte offsets.
enum { ROOT_BIAS = 128 };

static inline X64Operand isolate_field(IsolateFieldId field) {
  return at(ROOT, isolate_field_offset(field) - ROOT_BIAS);
}

// The one frame on the C stack that all machine code runs in, from machine_run() until it leaves.
// Calls between compiled functions add nothing to it, so nothing in it but `thread` survives one.
// The words come first, so that they can be taken off the stack while C runs that may run Lua.
typedef struct MachineFrame {
  uint64_t words[LOCATION_FIRST_REGISTER + REGISTER_COUNT];  // by Location
  lua_State *thread;
} MachineFrame;

// From the stack pointer of compiled code up to that of the caller of routine_enter(). Under
// routine_enter_for_tools() there are two words there, for a link in the chain of frame pointers.
enum { FRAME_BYTES = sizeof(MachineFrame) + 7 * sizeof(void *) };

// Compiled code never moves the stack pointer from the MachineFrame, so that one rule unwinds it.
static inline X64Operand running_thread(void) { return FIELD(RSP, MachineFrame, thread); }
static inline X64Operand frame_word(int location) {
  return at(RSP, (int)offsetof(MachineFrame, words) + location * (int)sizeof(uint64_t));
}

// Where the tag of a Value that a helper has returned waits for its HELPER_TAG node. Scratch
// registers are never saved, so their words are free.
static inline X64Operand helper_tag(void) { return frame_word(LOCATION_FIRST_REGISTER + SCRATCH); }

// The link of the Lua frame that is `offset` bytes above FRAME_BASE.
static inline X64Operand frame_link_word(int32_t offset) {
  return at(FRAME_BASE, offset - (int)sizeof(Value) + (int)offsetof(Value, tag));
}

// The four bytes before a return site are its *marker*: three of the pc, and then the Variant.
enum { MARKER_VARIANT_SHIFT = 24 };

enum { SLOT_SHIFT = 4 };
_Static_assert(sizeof(Value) == 1 << SLOT_SHIFT, "counts become sizes by a shift");

static inline Symbol routine_symbol(Routine routine) { return (Symbol){SYMBOL_ROUTINE, routine}; }
static inline Symbol helper_symbol(Helper helper) { return (Symbol){SYMBOL_HELPER, helper}; }

// Leaves the flags at ON_NOT_EQUAL if an interrupt is pending.
static inline void test_for_interrupt(Assembler *a) {
  x64_immediate(a, X64_COMPARE, 4, isolate_field(ISOLATE_INTERRUPTS), 0);
}

// Jumps to the offset in the code space that `which` holds.
static inline void jump_into_code_space(Assembler *a, Register which) {
  x64(a, X64_ADD, which, isolate_field(ISOLATE_CODE_SPACE));
  x64_unary(a, X64_JUMP, 8, in_register(which));
}
