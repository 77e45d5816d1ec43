// Where compiled code finds things.
#pragma once

#include "jit/x64/assembler.h"
#include "model/isolate.h"

#define FIELD(base, Type, member) at(base, offsetof(Type, member))

static inline X64Operand isolate_field(IsolateFieldId field) {
  return at(ROOT, isolate_root_offset(field));
}

// Compiled code never moves the stack pointer from the MachineFrame, so that one rule unwinds it.
static inline X64Operand running_thread(void) { return FIELD(RSP, MachineFrame, thread); }
static inline X64Operand frame_word(int location) {
  return at(RSP, (int)offsetof(MachineFrame, words) + location * (int)sizeof(uint64_t));
}
static inline X64Operand saved_register(Register which) {
  return frame_word(LOCATION_FIRST_REGISTER + (int)which);
}

// Of the Lua frame that is `offset` bytes above FRAME_BASE.
static inline X64Operand frame_link_word(int32_t offset) {
  return at(FRAME_BASE, offset - (int)sizeof(Value) + (int)offsetof(Value, tag));
}

enum { SLOT_SHIFT = 4 };
_Static_assert(sizeof(Value) == 1 << SLOT_SHIFT, "counts become sizes by a shift");

static inline Symbol routine_symbol(Routine routine) { return (Symbol){SYMBOL_ROUTINE, routine}; }
static inline Symbol helper_symbol(Helper helper) { return (Symbol){SYMBOL_HELPER, helper}; }

// Sets the flags to ON_NOT_EQUAL if there is one.
static inline void test_for_interrupt(Assembler *a) {
  x64_immediate(a, X64_COMPARE, 4, isolate_field(ISOLATE_INTERRUPTS), 0);
}

// Jumps to the offset in the code space that `which` holds.
static inline void jump_into_code_space(Assembler *a, Register which) {
  x64(a, X64_ADD, which, isolate_field(ISOLATE_CODE_SPACE));
  x64_unary(a, X64_JUMP, 8, in_register(which));
}
