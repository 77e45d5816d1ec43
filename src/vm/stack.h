// A thread's stack as memory. Growing and shrinking move it, so code that can do either keeps
// indexes rather than pointers.
#pragma once

#include "vm/vm.h"

static inline uint32_t stack_index(const lua_State *L, const Value *slot) {
  return (uint32_t)(slot - L->stack);
}

// Gives a new thread its stack and the frame in which the host works. False out of memory.
bool stack_open(lua_State *L) MUST_CHECK;

// The base of that frame.
static inline Value *stack_bottom(const lua_State *L) { return L->stack + 1; }

// Whether the stack is much larger than its frames need.
bool stack_is_oversized(const lua_State *L);

// Gives back memory if it is, or if it has overflowed and no longer needs the room for that.
void stack_shrink(lua_State *L);

// Shrinks each oversized stack of the isolate, and clears INTERRUPT_SHRINK. It may be called
// wherever a finalizer may run, since that too could move any of them.
void stacks_shrink(lua_State *running);

// Past the limit, a stack has room only so that a message handler can report the overflow.
static inline bool stack_has_overflowed(const lua_State *L) {
  return L->stack_limit - L->stack > STACK_SLOT_LIMIT;
}

// Copies upward in memory, so `to` may overlap `from` if it is lower.
static ALWAYS_INLINE void values_copy(Value *to, const Value *from, ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; i++) value_copy(&to[i], &from[i]);
}

static ALWAYS_INLINE void values_clear(Value *from, const Value *end) {
  for (; from < end; from++) from->tag = TAG_NIL;
}

// Shifts everything from `slot` to top up by one, and stores `value` in the gap.
static inline void stack_insert(lua_State *L, Value *slot, Value value) {
  for (Value *to = L->top++; to > slot; to--) value_copy(to, to - 1);
  value_store(slot, value);
}
