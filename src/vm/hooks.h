// Debug hooks. A thread that has one is interpreted through a second dispatch table, and its calls
// and returns take the general path. There the driver chooses the variant of machine code that
// suits the hook, if any does. docs/internals/hooks.md has the design.
#pragma once

#include "model/opcodes.h"
#include "model/variant.h"
#include "vm/vm.h"

static ALWAYS_INLINE bool hook_is_set(const lua_State *L) { return LOAD_RELAXED(L->hook_mask); }

// No hook is called while a hook or a finalizer runs.
static inline bool hooks_are_held(const lua_State *L) {
  return L->hooked_frame || L->finalizer_frame;
}

// Whether the running code has to tell of calls, returns or lines.
static inline bool hook_traces(const lua_State *L) {
  return LOAD_RELAXED(L->hook_mask) & ~LUA_MASKCOUNT && !hooks_are_held(L);
}

// The machine code that the thread may enter now. Instructions are counted even while hooks are
// held, as they are in PUC Lua.
static ALWAYS_INLINE Variant hook_variant(const lua_State *L) {
  int mask = LOAD_RELAXED(L->hook_mask);
  if (LIKELY(!mask)) return VARIANT_PLAIN;
  if (hook_traces(L)) return VARIANT_NONE;
  if (!(mask & LUA_MASKCOUNT)) return VARIANT_PLAIN;
  return LOAD_RELAXED(L->hook_countdown) > COUNTING_MARGIN ? VARIANT_COUNTING : VARIANT_NONE;
}

// A signal handler or another thread may set a hook while this one has instructions to take from
// the countdown, or is about to store what was left of the old one. This brings the result back
// between 1 and the count.
void hook_bound_countdown(lua_State *L);

// The function at L->base has been called with `argument_count` values.
void hook_call(lua_State *L, int event, int argument_count);

// It is returning its top `count` values.
void hook_return(lua_State *L, int count);

// Counts an instruction, if that is all that the hook asks and no call of it is due.
static ALWAYS_INLINE bool hook_only_counts(lua_State *L, Opcode opcode) {
  int countdown = LOAD_RELAXED(L->hook_countdown);
  // These may go unannounced.
  bool is_special = opcode == OP_RETURN || opcode == OP_VARARG_PREPARE || opcode == OP_ITERATE_LOOP;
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
