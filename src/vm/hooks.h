// Debug hooks. A thread that has one is interpreted through another dispatch table, and runs only
// the variant of machine code that suits the hook, if any does. docs/internals/hooks.md has the
// design.
#pragma once

#include <limits.h>

#include "model/opcodes.h"
#include "model/variant.h"
#include "vm/traps.h"

static ALWAYS_INLINE bool hook_is_set(const lua_State *L) { return LOAD_RELAXED(L->hook_mask); }

static ALWAYS_INLINE bool hook_counts(const lua_State *L) {
  return LOAD_RELAXED(L->hook_mask) & LUA_MASKCOUNT;
}

// No hook is called while a hook or a finalizer runs.
static inline bool hooks_are_held(const lua_State *L) {
  return L->hooked_frame || L->finalizer_frame;
}

// Whether the running code has to tell of calls, returns or lines.
static inline bool hook_traces(const lua_State *L) {
  return LOAD_RELAXED(L->hook_mask) & ~LUA_MASKCOUNT && !hooks_are_held(L);
}

// For a hook that counts: whether it keeps its thread in the interpreter.
static ALWAYS_INLINE bool hook_count_is_short(const lua_State *L) {
  return LOAD_RELAXED(L->hook_count) < LEAST_COMPILED_COUNT;
}

// The machine code that the thread may enter now. Instructions are counted even while hooks are
// held, as they are in PUC Lua.
static ALWAYS_INLINE Variant hook_variant(const lua_State *L) {
  int mask = LOAD_RELAXED(L->hook_mask);
  if (LIKELY(!mask)) return VARIANT_PLAIN;
  if (UNLIKELY(mask & HOOK_TRAP)) return VARIANT_NONE;
  bool counts = mask & LUA_MASKCOUNT;
  if (counts && (LOAD_RELAXED(L->hook_countdown) <= COUNTING_MARGIN || hook_count_is_short(L))) {
    return VARIANT_NONE;
  }
  if (mask & ~LUA_MASKCOUNT && !hooks_are_held(L)) return VARIANT_ANNOUNCING;
  return counts ? VARIANT_COUNTING : VARIANT_PLAIN;
}

// Where the countdown starts. Announcing code counts even for a hook that does not, and so needs
// plenty. With no hook, or a count that is never reached, there is none, which makes such code
// leave.
static inline int hook_full_countdown(int mask, int count) {
  return mask & LUA_MASKCOUNT ? MAXIMUM(count, 0) : mask ? INT_MAX : 0;
}

static inline void hook_restart_countdown(lua_State *L) {
  STORE_RELAXED(L->hook_countdown,
                hook_full_countdown(LOAD_RELAXED(L->hook_mask), LOAD_RELAXED(L->hook_count)));
}

// A signal handler or another thread may set a hook while this one has instructions to take from
// the countdown, or is about to store what was left of the old one. This brings the result back
// between 1 and the count.
void hook_bound_countdown(lua_State *L);

// The function at L->base has been called, and its arguments end at top. A Lua function has done
// its VARARG_PREPARE.
void hook_c_call(lua_State *L);
void hook_lua_call(lua_State *L);

// It is returning its top `count` values.
void hook_return(lua_State *L, int count);

// Whether all that the next instruction needs is to be counted.
static ALWAYS_INLINE bool hook_only_counts(const lua_State *L) {
  return LOAD_RELAXED(L->hook_mask) == LUA_MASKCOUNT && !L->hook_has_announced;
}

// Those for which instruction_is_announced() can be false.
static ALWAYS_INLINE bool opcode_may_go_unannounced(Opcode opcode) {
  return opcode == OP_RETURN || opcode == OP_VARARG_PREPARE || opcode == OP_ITERATE_LOOP;
}

// Counts an instruction, unless that would make the hook due.
static ALWAYS_INLINE bool hook_try_to_count(lua_State *L) {
  int countdown = LOAD_RELAXED(L->hook_countdown);
  if (countdown <= 1) return false;
  STORE_RELAXED(L->hook_countdown, countdown - 1);
  return true;
}

// Instruction L->pc is about to run; top is set only if that takes values up to it. Returns false
// if the hook has yielded, and hook_yield() is to follow.
bool hook_instruction(lua_State *L);

// The same for an instruction that has been counted, and at which the count has not run out.
bool hook_line(lua_State *L);

// The interpreter is to go on with an instruction that has been counted and announced.
static inline void hook_skip_instruction(lua_State *L) { L->hook_has_announced = hook_is_set(L); }

Step hook_yield(lua_State *L);

// Resumes a thread whose hook yielded.
Step hook_resume(lua_State *L);
