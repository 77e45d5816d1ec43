// Each kind of plan has a function here, which runs once its operands have matched.
#include "jit/builder/foreign_calls.h"

#include "jit/builder/c_data.h"
#include "jit/builder/calls.h"
#include "jit/builder/cells.h"
#include "jit/builder/countdown.h"
#include "jit/builder/metamethods.h"
#include "jit/builder/retries.h"
#include "jit/builder/returns.h"

static void give(const Context *c, const Call *call, Operand result) {
  slot_set(c, call->slot, operand_refine(c, result));
  deliver_results(call, call->slot, node_word(c, 1));
}

static void give_no_result(const Context *c, const Call *call) {
  deliver_results(call, call->slot, node_word(c, 0));
}

// ---- Making values ----

static bool is_initialised(const ForeignPlan *plan, uint32_t first, uint32_t end) {
  for (int i = 1; i < plan->operand_count && first < end; i++) {
    const PlannedOperand *operand = &plan->operands[i];
    uint32_t its_end = operand->offset_bytes + (uint32_t)scalar_size_bytes(operand->scalar);
    if (operand->offset_bytes <= first && first < its_end) first = its_end;
  }
  return first >= end;
}

// A small value is cleared in pieces that the facts can keep track of; see c_memory.c.
static void clear_the_rest(const Context *c, const ForeignPlan *plan, Node *bytes, CMemory memory) {
  enum { SMALL_BYTES = 64 };
  ForeignScalar piece = plan->size_bytes <= SMALL_BYTES ? SCALAR_UINT32 : SCALAR_UINT64;
  uint32_t step = (uint32_t)scalar_size_bytes(piece);
  for (uint32_t first = 0; first < plan->size_bytes; first += step) {
    if (is_initialised(plan, first, MINIMUM(first + step, plan->size_bytes))) continue;
    c_initialise(c, node_with(c, IR_ADD, bytes, first), piece, node_word(c, 0), memory);
  }
}

static void construct(const Context *c, const Match *match, const Call *call) {
  const ForeignPlan *plan = match->plan;
  Node *values[PLAN_OPERAND_LIMIT];
  for (int i = 1; i < plan->operand_count; i++) values[i] = match_operand(c, match, i);
  Node *data = c_data_allocate(c, match, plan->size_bytes), *bytes = c_data_bytes(c, data);
  CMemory memory = plan->scalar ? MEMORY_CONSTANT : MEMORY_ORDINARY;
  clear_the_rest(c, plan, bytes, memory);
  for (int i = 1; i < plan->operand_count; i++) {
    const PlannedOperand *operand = &plan->operands[i];
    c_initialise(c, node_with(c, IR_ADD, bytes, operand->offset_bytes), operand->scalar, values[i],
                 memory);
  }
  give(c, call, operand_tagged(c, TAG_USERDATA, data));
}

// ---- Calling C ----

// Machine code stays on one system thread until Lua code runs.
static Address errno_address(const Context *c) {
  FactKey key = {FACT_ERRNO, 0, node_isolate(c), NULL};
  Node *place = fact_find(c, key);
  if (!place) place = fact_add(c, key, HELPER(c, ERRNO_ADDRESS, key.a), 0);
  return (Address){place, NULL, 0, 0, sizeof(int), "errno"};
}

static Address field_of_isolate(const Context *c, IsolateFieldId field, int width) {
  return (Address){node_isolate_field(c, field), NULL, 0, 0, width};
}

// Says which code and frame make the calls. Nothing else writes these until Lua code runs, so a
// loop does it once.
static void name_caller(const Context *c) {
  FactKey key = {FACT_NAMES_CALLER, 0, node_isolate(c), NULL};
  if (fact_find(c, key)) return;
  node_write(c, field_of_isolate(c, ISOLATE_FOREIGN_CODE, sizeof(Code *)),
             node_symbol(c, SYMBOL_CODE, 0));
  node_write(c, field_of_isolate(c, ISOLATE_FOREIGN_BASE, sizeof(Value *)), node_base(c));
  node_write(c, field_of_isolate(c, ISOLATE_FOREIGN_THREAD, sizeof(lua_State *)), node_thread(c));
  fact_add(c, key, key.a, 0);
}

// Returns the result, whose bits beyond its scalar's are arbitrary. `inputs` ends with the address.
static Node *make_call(const Context *c, const ForeignPlan *plan, Node *const *inputs) {
  learn_that_code_may_collect(c);
  name_caller(c);
  Address system_errno = errno_address(c);
  Address own_errno = field_of_isolate(c, ISOLATE_FOREIGN_ERRNO, sizeof(int));
  node_write(c, system_errno, node_read(c, own_errno, TYPE_WORD));

  // The exit finishes this very instruction, so it shares its frame state with no other.
  c->builder->state->frame_state = NULL;
  countdown_commit(c);
  IrType type = scalar_is_float(plan->scalar) ? TYPE_FLOAT : TYPE_WORD;
  Node *result = node_append(c, IR_CALL_FOREIGN, type, plan->operand_count, inputs);
  result->takes_varargs = (plan->flags & PLAN_TAKES_VARARGS) != 0;
  result->reason = EXIT_FOREIGN_CALL;
  result->frame_state = slots_frame_state(c, false);
  note_effect(c);
  c_memory_forget(c);
  node_write(c, own_errno, node_read(c, system_errno, TYPE_WORD));
  return result;
}

static void call_c_function(const Context *c, const Match *match, const Call *call) {
  const ForeignPlan *plan = match->plan;
  ForeignScalar scalar = plan->scalar;
  Node *inputs[PLAN_OPERAND_LIMIT];
  for (int i = 1; i < plan->operand_count; i++) inputs[i - 1] = match_operand(c, match, i);
  Node *function = inputs[plan->operand_count - 1] = match_operand(c, match, 0);
  require(c, test_word(c, function, IF_NOT_EQUAL, 0), EXIT_BAD_OPERAND);
  // Nothing may fail after the call, so the box of its result is made before.
  Node *box = NULL;
  if (scalar && plan->result_form) {
    box = c_data_allocate(c, match, (uint32_t)scalar_size_bytes(scalar));
    box->is_uncharged = true;
  }
  if (!is_reachable(c)) return;

  Node *result = make_call(c, plan, inputs);
  if (!scalar) return give_no_result(c, call);
  if (scalar_size_bytes(scalar) < 8 && !scalar_is_float(scalar)) {
    result = c_convert(c, result, SCALAR_INT64, scalar == SCALAR_BOOL ? SCALAR_UINT8 : scalar);
  }
  if (!box) return give(c, call, c_scalar_as_value(c, result, scalar));
  c_initialise(c, c_data_bytes(c, box), scalar, result, MEMORY_CONSTANT);
  give(c, call, operand_tagged(c, TAG_USERDATA, box));
}

// ---- Bytes ----

static Node *pointer_argument(const Context *c, const Match *match, int index) {
  Node *address = match_operand(c, match, index);
  require(c, test_word(c, address, IF_NOT_EQUAL, 0), EXIT_BUILTIN);
  return address;
}

static Node *length_argument(const Context *c, const Match *match, int index) {
  Node *length = match_operand(c, match, index);
  require(c, test_word(c, length, IF_GREATER_EQUAL, 0), EXIT_BUILTIN);
  return length;
}

// A string ends with its terminating zero.
static Node *length_within(const Context *c, const Match *match, int source, int index) {
  Node *length = length_argument(c, match, index);
  if (match->plan->operands[source].source != SOURCE_STRING) return length;
  Node *own = string_length(c, node_as_word(c, match->values[source].payload));
  require(c, (Test){IF_LESS_EQUAL, length, node_with(c, IR_ADD, own, 1)}, EXIT_BUILTIN);
  return length;
}

static void make_string(const Context *c, const Match *match, const Call *call) {
  Node *bytes = pointer_argument(c, match, 0);
  Node *string = match->plan->operand_count == 1
                     ? HELPER(c, TYPED_STRING, node_isolate(c), bytes)
                     : HELPER(c, STRING_NEW, node_isolate(c), bytes, length_within(c, match, 0, 1));
  require(c, test_word(c, string, IF_NOT_EQUAL, 0), EXIT_HELPER_FAILED);
  give(c, call, operand_tagged(c, TAG_STRING, string));
}

static void copy_bytes(const Context *c, const Match *match, const Call *call) {
  Node *to = pointer_argument(c, match, 0), *from = pointer_argument(c, match, 1);
  Node *length =
      match->plan->operand_count == 3
          ? length_within(c, match, 1, 2)
          : node_with(c, IR_ADD, string_length(c, node_as_word(c, match->values[1].payload)), 1);
  HELPER(c, COPY_BYTES, to, from, length);
  note_effect(c);
  give_no_result(c, call);
}

static void fill_bytes(const Context *c, const Match *match, const Call *call) {
  Node *to = pointer_argument(c, match, 0), *length = length_argument(c, match, 1);
  Node *byte = match->plan->operand_count == 3 ? match_operand(c, match, 2) : node_word(c, 0);
  HELPER(c, FILL_BYTES, to, byte, length);
  note_effect(c);
  give_no_result(c, call);
}

// ---- Choosing ----

static void call_metatype(const Context *c, const Match *match, const Call *call, Event event) {
  dispatch_callables(c, call, find_call_metamethod(c, match_metatable(c, match), event));
}

static void build_plan(const Context *c, const Match *match, const void *data) {
  const Call *call = data;
  const ForeignPlan *plan = match->plan;
  switch (plan->kind) {
    case PLAN_CALLABLE: return call_metatype(c, match, call, EVENT_CALL);
    case PLAN_CUSTOM_NEW: return call_metatype(c, match, call, EVENT_NEW);
    case PLAN_CALL: return call_c_function(c, match, call);
    case PLAN_CAST:
      return give(c, call, c_data_box(c, match, plan->scalar, match_operand(c, match, 1)));
    case PLAN_SIZEOF: return give(c, call, operand_integer(c, plan->size_bytes));
    case PLAN_ISTYPE:
      return give(c, call, operand_bare(c, plan->flags & PLAN_IS_TRUE ? TAG_TRUE : TAG_FALSE));
    case PLAN_STRING: return make_string(c, match, call);
    case PLAN_COPY: return copy_bytes(c, match, call);
    case PLAN_FILL: return fill_bytes(c, match, call);
    default:
      assert(plan->kind == PLAN_CONSTRUCT || plan->kind == PLAN_NEW);
      return construct(c, match, call);
  }
}

static void take_slots(const Context *c, Match *match, int first) {
  for (int i = 0; i < match->plan->operand_count; i++) match->values[i] = slot_get(c, first + i);
}

static bool find_callee_and_arguments(const Context *c, Match *match, const void *data) {
  const Call *call = data;
  const ForeignPlan *plan = match->plan;
  bool fits =
      plan->kind == PLAN_CALLABLE || plan->kind == PLAN_CUSTOM_NEW
          ? has_room_for_callable(c, call)
          : plan->kind < PLAN_NEW && ir_is_integer(call->argument_count, plan->operand_count - 1);
  if (fits) take_slots(c, match, call->slot);
  return fits;
}

void build_foreign_call(const Context *c, const Call *call) {
  if (!allows(c, MAY_HIDE_CALLS) || !ir_is_constant(call->argument_count)) return;
  build_plans(c, find_callee_and_arguments, build_plan, call, has_unplanned_cases(c));
}

// ---- Built-ins ----

static PlanKind kind_of_builtin(Builtin builtin) {
  switch (builtin) {
    case BUILTIN_FFI_NEW: return PLAN_NEW;
    case BUILTIN_FFI_CAST: return PLAN_CAST;
    case BUILTIN_FFI_SIZEOF: return PLAN_SIZEOF;
    case BUILTIN_FFI_ISTYPE: return PLAN_ISTYPE;
    case BUILTIN_FFI_STRING: return PLAN_STRING;
    case BUILTIN_FFI_COPY: return PLAN_COPY;
    default: assert(builtin == BUILTIN_FFI_FILL); return PLAN_FILL;
  }
}

static bool is_plan_for(const ForeignPlan *plan, Builtin builtin, const Call *call) {
  return plan->kind == kind_of_builtin(builtin) &&
         ir_is_integer(call->argument_count, plan->operand_count);
}

bool foreign_builtin_fits(const Context *c, Builtin builtin, const Call *call) {
  for (int i = 0; has_plans(c) && i < c->site->plan_count; i++) {
    if (is_plan_for(&c->frame->function->plans[c->site->first_plan + i], builtin, call))
      return true;
  }
  return false;
}

// The callee has been checked, so the facts say which built-in it is.
static bool find_arguments(const Context *c, Match *match, const void *data) {
  const Call *call = data;
  if (!is_plan_for(match->plan, (Builtin)slot_get(c, call->slot).payload->symbol.index, call))
    return false;
  take_slots(c, match, call->slot + 1);
  return true;
}

void inline_foreign(const Context *c, const DirectCall *direct) {
  build_plans(c, find_arguments, build_plan, direct->call, false);
}
