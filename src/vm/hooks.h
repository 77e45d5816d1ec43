// Debug hooks. A thread that has one is interpreted through a second dispatch table, and keeps
// INTERRUPT_HOOK raised so that every call takes the general path. Other threads pay nothing.
#pragma once

#include "model/opcodes.h"
#include "vm/vm.h"

static ALWAYS_INLINE bool hook_is_set(const lua_State *L) { return LOAD_RELAXED(L->hook_mask); }

// For a thread that starts to run.
static ALWAYS_INLINE void hook_notice(lua_State *L) {
  if (UNLIKELY(hook_is_set(L))) isolate_interrupt(L->isolate, INTERRUPT_HOOK);
}

// The function at L->base has been called with `argument_count` values.
void hook_call(lua_State *L, int event, int argument_count);

// It is returning its top `count` values.
void hook_return(lua_State *L, int count);

// Counts an instruction, if that is all that the hook asks and no call of it is due.
static ALWAYS_INLINE bool hook_only_counts(lua_State *L, Opcode opcode) {
  int countdown = LOAD_RELAXED(L->hook_countdown);
  // These may go unannounced, or run the instruction after them.
  bool is_special = opcode == OP_RETURN || opcode == OP_VARARG_PREPARE ||
                    opcode == OP_ITERATE_CALL || opcode == OP_ITERATE_LOOP;
  if (LOAD_RELAXED(L->hook_mask) != LUA_MASKCOUNT || countdown <= 1 || L->hook_has_yielded ||
      is_special) {
    return false;
  }
  STORE_RELAXED(L->hook_countdown, countdown - 1);
  return true;
}

// Instruction L->pc is about to run; top is set only if that takes values up to it. Returns false
// if the hook has yielded, and hook_yield() is to follow.
bool hook_instruction(lua_State *L);

Step hook_yield(lua_State *L);

// Resumes a thread whose hook yielded.
Step hook_resume(lua_State *L);
