// A loop counts in integers if its start and its step are integers, whatever its limit is, and
// otherwise in floats. The operands are checked in the order of PUC Lua, since that decides which
// error is raised.
#include "vm/numeric_for.h"

#include "model/arithmetic.h"
#include "vm/record.h"
#include "vm/type_errors.h"

static ALWAYS_INLINE Value control_number(lua_State *L, Feedback *site, const Value *operand,
                                          const char *role) {
  if (LIKELY(tag_is_number(operand->tag))) return value_load(operand);
  record_flags(site, SEEN_GENERIC);
  Value number = vm_to_number(*operand);
  if (number.tag != TAG_NIL) return number;
  vm_error(L, "bad 'for' %s (number expected, got %s)", role, value_type_name(L, *operand));
}

static NORETURN void refuse_zero_step(lua_State *L, Feedback *site) {
  record_flags(site, SEEN_GENERIC);
  vm_error(L, "'for' step is zero");
}

static bool prepare_integers(lua_State *L, Feedback *site, Value *loop) {
  int64_t step = loop[NUMERIC_FOR_GIVEN_STEP].as.integer;
  if (step == 0) refuse_zero_step(L, site);
  Value bound = control_number(L, site, &loop[NUMERIC_FOR_GIVEN_LIMIT], "limit");
  record_flags(site, bound.tag == TAG_INTEGER ? SEEN_INTEGERS : SEEN_INTEGER_FLOAT);
  int64_t limit = bound.as.integer;
  if (bound.tag == TAG_FLOAT) {
    double rounded = step > 0 ? floor(bound.as.number) : ceil(bound.as.number);
    if (!float_to_integer(rounded, &limit)) {
      // Beyond every integer, the limit is either never reached or passed from the start.
      bool is_above = rounded > 0;
      if (is_above != (step > 0)) return false;
      limit = is_above ? INT64_MAX : INT64_MIN;
    }
  }
  return numeric_for_count(loop, loop[NUMERIC_FOR_GIVEN_START].as.integer, limit, step);
}

bool numeric_for_prepare(lua_State *L, Feedback *site, Value *loop) {
  if (loop[NUMERIC_FOR_GIVEN_START].tag == TAG_INTEGER &&
      loop[NUMERIC_FOR_GIVEN_STEP].tag == TAG_INTEGER) {
    return prepare_integers(L, site, loop);
  }
  double limit = number_to_float(control_number(L, site, &loop[NUMERIC_FOR_GIVEN_LIMIT], "limit"));
  double step = number_to_float(control_number(L, site, &loop[NUMERIC_FOR_GIVEN_STEP], "step"));
  double first =
      number_to_float(control_number(L, site, &loop[NUMERIC_FOR_GIVEN_START], "initial value"));
  if (step == 0) refuse_zero_step(L, site);
  record_flags(site, SEEN_FLOATS);
  if (step > 0 ? limit < first : first < limit) return false;
  value_store(&loop[NUMERIC_FOR_INDEX], value_float(first));
  value_store(&loop[NUMERIC_FOR_LIMIT], value_float(limit));
  value_store(&loop[NUMERIC_FOR_STEP], value_float(step));
  value_store(&loop[NUMERIC_FOR_VARIABLE], value_float(first));
  return true;
}

void numeric_for_note_write(const Frame *frame, const Value *slot, Payload before) {
  if (!DIALECT_LOOP_VARIABLE_IS_CONTROL) return;
  const Instruction *code = frame_bytecode(frame->base)->code;
  for (uint32_t pc = 0; pc < frame->pc; pc++) {
    if (code[pc].opcode != OP_FOR_PREPARE || jump_target(code, pc) <= frame->pc) continue;
    Value *loop = frame->base + operand_index(code[pc].a);
    if (slot == &loop[NUMERIC_FOR_INDEX] && loop[NUMERIC_FOR_STEP].tag == TAG_INTEGER) {
      loop[NUMERIC_FOR_LIMIT].as.bits += slot->as.bits - before.bits;
    }
  }
}
