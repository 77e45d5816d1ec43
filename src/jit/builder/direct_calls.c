// Finds the prototype for a callee id, and takes a direct call through the steps in direct_calls.h.
#include "jit/builder/direct_calls.h"

#include "jit/builder/builtins.h"
#include "jit/builder/effects.h"
#include "jit/builder/typed_calls.h"

// The helper that does the work of a built-in, if its row is among CALLED_BUILTINS.
static bool find_helper(Builtin builtin, Helper *helper) {
#define AS_CASE(id, ...) \
  case BUILTIN_##id: *helper = HELPER_##id; return true;
  switch (builtin) {
    CALLED_BUILTINS(AS_CASE)
    default: return false;
  }
#undef AS_CASE
}

static bool builtin_fits(const Context *c, Builtin builtin, const Call *call) {
  const BuiltinRow *row = &builtin_rows[builtin];
  if (has_seen(c, SEEN_INDIRECT)) return false;
  if (!ir_is_constant(call->argument_count) && row->most_arguments != BUILTIN_OPEN) return false;
  int count = fixed_argument_count(c, call);
  if (count < row->fewest_arguments || count > row->most_arguments) return false;
  Helper helper;
  return find_helper(builtin, &helper) || inline_form_fits(c, builtin, call);
}

bool direct_call_fits(const Context *c, CalleeId callee_id, const Call *call) {
  if (!allows(c, MAY_HIDE_CALLS)) return false;
  if (callee_id_is_typed(callee_id)) return ir_is_constant(call->argument_count);
  return callee_id_is_builtin(callee_id) && builtin_fits(c, callee_id_builtin(callee_id), call);
}

static bool check_callee(const Context *c, Test is_other, Join *others) {
  return path_branch_if_seen(c, others != NULL, is_other, others, EXIT_WRONG_CALLEE);
}

static void call_builtin(const Context *c, Builtin builtin, const Call *call, Join *others) {
  Node *address = slot_get(c, call->slot).payload;
  Test is_other = {IF_NOT_EQUAL, address, node_symbol(c, SYMBOL_BUILTIN, builtin)};
  if (!check_callee(c, is_other, others)) return;

  DirectCall direct = {call, builtin_rows[builtin].prototype, EXIT_BUILTIN};
  Helper helper;
  if (find_helper(builtin, &helper)) {
    take_arguments(c, &direct, PROTOTYPE_PARAMETER_LIMIT);
    return give_result_of_helper(c, &direct, helper);
  }
  // An inline form supplies its own defaults for the arguments that are missing.
  take_arguments(c, &direct, fixed_argument_count(c, call));
  effects_start_watching(c);
  build_inline_form(c, builtin, &direct);
  effects_assert_within(c, direct.prototype.effects);
}

static void call_typed(const Context *c, Signature signature, const Call *call, Join *others) {
  Node *closure = node_as_word(c, slot_get(c, call->slot).payload);
  Node *is_typed = node_load(c, MEMBER(closure, CClosure, is_typed), 0);
  check_callee(c, test_word(c, is_typed, IF_EQUAL, false), others);
  Node *its_signature = typed_upvalue(c, closure, TYPED_SIGNATURE);
  if (!check_callee(c, test_word(c, its_signature, IF_NOT_EQUAL, signature), others)) return;

  DirectCall direct = {call, signature_unpack(signature), EXIT_TYPED_ARGUMENT};
  take_arguments(c, &direct, PROTOTYPE_PARAMETER_LIMIT);
  call_typed_function(c, &direct, closure);
}

void build_direct_call(const Context *c, CalleeId callee_id, const Call *call, Join *others) {
  if (callee_id_is_typed(callee_id)) {
    call_typed(c, callee_id_signature(callee_id), call, others);
  } else {
    call_builtin(c, callee_id_builtin(callee_id), call, others);
  }
}
