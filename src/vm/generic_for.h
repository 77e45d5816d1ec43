// A generic `for` over `next` or `ipairs`, which the interpreter steps without a call. Its
// registers are named in model/opcodes.h.
//
// `next` would have to look the last key up again for every step. So the loop keeps a *cursor*, the
// TablePosition that it has reached. There is no register to spare for it, since the debug library
// and binary chunks fix their number. But the closing value of such a loop is nil, and a nil has no
// use for its payload: the cursor is kept there. This is the only payload of a nil that means
// anything, and in C only this file touches it. Machine code keeps it in the same place.
//
// A cursor of 0 is always right: it means "go on from the control value". So whoever changes the
// loop's state in any other way than by a step resets it.
#pragma once

#include "heap/table.h"
#include "model/instruction.h"
#include "vm/record.h"

// Puts the operands of a loop that is starting where it keeps them.
static ALWAYS_INLINE void generic_for_arrange(Value *loop) {
  if (!DIALECT_LOOP_VARIABLE_IS_CONTROL) return;
  Value control = value_load(&loop[GENERIC_FOR_CLOSING]);
  value_copy(&loop[GENERIC_FOR_CLOSING], &loop[GENERIC_FOR_CONTROL]);
  value_store(&loop[GENERIC_FOR_CONTROL], control);
}

// Lays out a call of the iterator, and returns the slot of the function. That may be where the
// control value is, so it is written last.
static ALWAYS_INLINE Value *generic_for_copy_call(Value *loop) {
  Value *call = &loop[GENERIC_FOR_VARIABLES];
  value_copy(call + 2, &loop[GENERIC_FOR_CONTROL]);
  value_copy(call + 1, &loop[GENERIC_FOR_SUBJECT]);
  value_copy(call, &loop[GENERIC_FOR_ITERATOR]);
  return call;
}

static ALWAYS_INLINE bool generic_for_has_cursor(const Value *loop) {
  return loop[GENERIC_FOR_CLOSING].tag == TAG_NIL;
}

static ALWAYS_INLINE TablePosition *generic_for_cursor(Value *loop) {
  return &loop[GENERIC_FOR_CLOSING].as.bits;
}

static ALWAYS_INLINE void generic_for_reset_cursor(Value *loop) {
  if (generic_for_has_cursor(loop)) *generic_for_cursor(loop) = 0;
}

// For the debug library, which has written `slot` of a frame that ends at `end`. If that is a part
// of a loop's state, the loop's closing value is in that slot or one near it. Nothing says
// whether it is, but any other nil there loses nothing.
static inline void generic_for_note_write(Value *slot, const Value *end) {
  for (int i = MINIMUM(GENERIC_FOR_CLOSING - GENERIC_FOR_CONTROL, 0);
       i <= GENERIC_FOR_CLOSING && slot + i < end; i++) {
    if (slot[i].tag == TAG_NIL) slot[i].as.bits = 0;
  }
}

static ALWAYS_INLINE bool generic_for_step_next(Feedback *site, Value *loop, Table *table) {
  if (UNLIKELY(!generic_for_has_cursor(loop)) || table_is_blank(table)) return false;
  record_builtin_callee(site, loop, BUILTIN_NEXT);
  TablePosition position = *generic_for_cursor(loop);
  if (position == 0 && UNLIKELY(loop[GENERIC_FOR_CONTROL].tag != TAG_NIL)) {
    TablePosition after;
    if (!table_position_after(table, value_load(&loop[GENERIC_FOR_CONTROL]), &after)) return false;
    position = after;
  }
  position = table_traverse(table, position, &loop[GENERIC_FOR_VARIABLES]);
  *generic_for_cursor(loop) = position;
  if (position == 0) loop[GENERIC_FOR_VARIABLES].tag = TAG_NIL;
  return true;
}

static ALWAYS_INLINE bool generic_for_step_ipairs(Feedback *site, Value *loop, const Table *table) {
  if (UNLIKELY(loop[GENERIC_FOR_CONTROL].tag != TAG_INTEGER)) return false;
  record_builtin_callee(site, loop, BUILTIN_IPAIRS_STEP);
  int64_t index = integer_add(loop[GENERIC_FOR_CONTROL].as.integer, 1);
  Value item = table_get_integer(table, index);
  if (!USUALLY(item.tag != TAG_NIL)) {
    if (UNLIKELY(metatable_may_have(table->metatable, EVENT_INDEX))) return false;
    loop[GENERIC_FOR_VARIABLES].tag = TAG_NIL;
    return true;
  }
  record_type(site, item.tag);
  value_store(&loop[GENERIC_FOR_VARIABLES], value_integer(index));
  value_store(&loop[GENERIC_FOR_VARIABLES + 1], item);
  return true;
}

// Whether generic_for_step() may have failed only because the subject is a blank.
static ALWAYS_INLINE bool generic_for_awaits_filling(const Value *loop) {
  return loop[GENERIC_FOR_ITERATOR].tag == TAG_C_FUNCTION &&
         value_is_blank(loop[GENERIC_FOR_SUBJECT]);
}

// Does the work of one call of the iterator, and sets the loop's first two variables. Returns false
// if the iterator has to be called after all.
static ALWAYS_INLINE bool generic_for_step(Feedback *site, Value *loop) {
  const Value *iterator = &loop[GENERIC_FOR_ITERATOR], *subject = &loop[GENERIC_FOR_SUBJECT];
  if (UNLIKELY(iterator->tag != TAG_C_FUNCTION || subject->tag != TAG_TABLE)) return false;
  if (iterator->as.c_function == runtime.libraries.builtins[BUILTIN_NEXT]) {
    return generic_for_step_next(site, loop, subject->as.table);
  }
  return iterator->as.c_function == runtime.libraries.builtins[BUILTIN_IPAIRS_STEP] &&
         generic_for_step_ipairs(site, loop, subject->as.table);
}
