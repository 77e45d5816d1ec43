// Starts a numeric `for`: checks its three operands, decides whether the body runs at all, and puts
// the loop's registers (model/opcodes.h) in the form that FOR_LOOP steps with no further checks.
#pragma once

#include "model/instruction.h"
#include "vm/frames.h"

// Returns whether the loop runs. `step` is not zero. Finding the last index beforehand means that
// the index can never overflow.
static ALWAYS_INLINE bool numeric_for_count(Value *loop, int64_t first, int64_t limit,
                                            int64_t step) {
  if (step > 0 ? first > limit : first < limit) return false;
  uint64_t span = step > 0 ? (uint64_t)limit - (uint64_t)first : (uint64_t)first - (uint64_t)limit;
  uint64_t stride = step > 0 ? (uint64_t)step : -(uint64_t)step;
  if (stride != 1) limit = (int64_t)((uint64_t)first + span / stride * (uint64_t)step);
  value_store(&loop[NUMERIC_FOR_LIMIT], value_integer(limit));
  if (DIALECT_LOOP_VARIABLE_IS_CONTROL) value_store(&loop[NUMERIC_FOR_STEP], value_integer(step));
  value_store(&loop[NUMERIC_FOR_VARIABLE], value_integer(first));
  return true;
}

// FOR_PREPARE, for any operands. Returns whether the loop runs.
bool numeric_for_prepare(lua_State *L, Feedback *site, Value *loop);

// For the debug library, which has written `slot` of a Lua frame, where the payload was `before`.
// If that is the index of an integer loop, the last value moves with it. So the loop runs as many
// times as it would have, and cannot miss its end.
void numeric_for_note_write(const Frame *frame, const Value *slot, Payload before);
