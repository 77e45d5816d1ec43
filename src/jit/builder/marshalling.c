// Converts between Lua values and the C types of model/prototype.h. A new C type needs a case here
// only if having its row's tag is not all that there is to it.
#include "jit/builder/marshalling.h"

#include "jit/builder/arithmetic.h"
#include "jit/builder/cells.h"
#include "jit/builder/returns.h"
#include "model/signature.h"

// ---- From Lua ----

int fixed_argument_count(const Context *c, const Call *call) {
  if (ir_is_constant(call->argument_count)) return (int)call->argument_count->integer;
  return open_values_first(c) - (call->slot + 1);
}

// Nothing can change these upvalues, so the load has no alias class.
Node *typed_upvalue(const Context *c, Node *closure, int index) {
  int32_t offset = (int32_t)(offsetof(CClosure, upvalues) + (size_t)index * sizeof(Value));
  return node_load(c, (Address){closure, NULL, 0, offset, sizeof(Payload), "CClosure.upvalues"}, 0);
}

static Operand convert(const Context *c, const DirectCall *direct, CType type, Operand value) {
  switch (type) {
    case C_VALUE: return value;
    case C_BOOLEAN: return operand_tagged(c, TAG_INTEGER, test_value(c, test_truthy(c, value)));
    case C_NUMBER:
      direct_require(c, direct, test_is_number(c, value));
      return operand_tagged(c, TAG_FLOAT, number_as_float(c, value, BOTH_SUBTYPES, false));
    default: {
      Tag tag = c_type_row(type).tag;
      assert(tag != TAG_UNRESOLVED && "no Lua value converts to this type");
      direct_require(c, direct, tag_is(c, value, tag));
      return operand_tagged(c, tag, node_as_word(c, value.payload));
    }
  }
}

// Only a typed function has userdata parameters. Its closure has the metatable for each.
static void require_metatable(const Context *c, const DirectCall *direct, Node *userdata,
                              int earlier_count) {
  Node *closure = node_as_word(c, slot_payload(c, direct->call->slot));
  int index = TYPED_METATABLE + earlier_count * TYPED_UPVALUES_PER_USERDATA;
  Node *wanted = typed_upvalue(c, closure, index);
  direct_require(c, direct, (Test){IF_EQUAL, userdata_metatable(c, userdata), wanted});
}

void take_arguments(const Context *c, DirectCall *direct, int limit) {
  int given_count = fixed_argument_count(c, direct->call), userdata_count = 0;
  for (const uint8_t *type = direct->prototype.parameters; *type != C_VOID; type++) {
    if (*type == C_ISOLATE || *type == C_THREAD) continue;
    if (direct->taken_count == limit) return;
    int index = direct->taken_count++;
    Operand value = index < given_count ? slot_get(c, direct->call->slot + 1 + index)
                                        : operand_bare(c, TAG_NIL);
    value = direct->arguments[index] = convert(c, direct, *type, value);
    // Only the VM can terminate a view.
    if (*type == C_TEXT || *type == C_SIZED_TEXT)
      direct_require(c, direct, test_negated(test_is_view(c, value.payload)));
    if (*type == C_USERDATA) require_metatable(c, direct, value.payload, userdata_count++);
  }
}

// ---- To C ----

// The host's bytes follow the user values.
static Node *userdata_bytes_of(const Context *c, Node *userdata) {
  Node *count = node_load(c, MEMBER(userdata, Userdata, user_value_count), 0);
  Node *end = node_compute(c, IR_ADD, userdata, node_with(c, IR_MULTIPLY, count, sizeof(Value)));
  return node_with(c, IR_ADD, end, offsetof(Userdata, user_values));
}

static void pass(CArguments *passed, Node *node) { passed->nodes[passed->count++] = node; }

static void pass_argument(const Context *c, CArguments *passed, CType type, Operand value) {
  switch (type) {
    case C_VALUE: pass(passed, node_as_word(c, value.payload)); return pass(passed, value.tag);
    case C_USERDATA: return pass(passed, userdata_bytes_of(c, value.payload));
    case C_TEXT:
    case C_SIZED_TEXT:
      pass(passed, node_with(c, IR_ADD, value.payload, offsetof(String, bytes)));
      if (type == C_SIZED_TEXT) pass(passed, string_length(c, value.payload));
      return;
    default: return pass(passed, value.payload);
  }
}

CArguments pass_arguments(const Context *c, const DirectCall *direct, const Prototype *prototype) {
  CArguments passed = {0};
  const Operand *next = direct->arguments;
  for (const uint8_t *type = prototype->parameters; *type != C_VOID; type++) {
    if (*type == C_ISOLATE) {
      pass(&passed, node_isolate(c));
    } else if (*type == C_THREAD) {
      pass(&passed, node_thread(c));
    } else {
      pass_argument(c, &passed, *type, *next++);
    }
  }
  assert(next == direct->arguments + direct->taken_count);
  return passed;
}

// ---- Back to Lua ----

void give_values(const Context *c, const DirectCall *direct, int count, const Operand *results) {
  const Call *call = direct->call;
  assert(direct->prototype.result == C_VALUE_LIST || count == (direct->prototype.result != C_VOID));
  for (int i = 0; i < count; i++) slot_set(c, call->slot + i, results[i]);
  deliver_results(call, call->slot, node_word(c, count));
}

void give_unboxed(const Context *c, const DirectCall *direct, Node *result) {
  CType type = direct->prototype.result;
  if (type == C_VOID) return give_nothing(c, direct);
  if (type == C_BOOLEAN) {
    // A `bool` leaves the rest of its register undefined.
    return give_value(c, direct, operand_boolean(c, node_with(c, IR_AND, result, 1)));
  }
  assert(type == C_INTEGER || type == C_NUMBER || type == C_STRING || type == C_TABLE);
  give_value(c, direct, operand_tagged(c, c_type_row(type).tag, result));
}

// The helper leaves its results on the stack, just where an ordinary call would.
static void give_list_of_helper(const Context *c, const DirectCall *direct, Helper helper) {
  const Call *call = direct->call;
  CArguments passed = pass_arguments(c, direct, &helper_prototypes[helper]);
  assert(helper_prototypes[helper].parameters[0] == C_THREAD);
  node_write(c, MEMBER(passed.nodes[0], lua_State, top), slot_pointer(c, call->slot));
  Node *count = node_helper(c, helper, passed.count, passed.nodes);
  if (!direct_require(c, direct, test_word(c, count, IF_GREATER_EQUAL, 0))) return;
  note_effect(c);
  slots_forget(c, call->slot, SLOT_LIMIT);
  take_results(call, node_with(c, IR_ADD, count, -1));
}

void give_result_of_helper(const Context *c, const DirectCall *direct, Helper helper) {
  const Prototype *prototype = &helper_prototypes[helper];
  assert(prototype->result == direct->prototype.result);
  if (prototype->result == C_VALUE_LIST) return give_list_of_helper(c, direct, helper);
  CArguments passed = pass_arguments(c, direct, prototype);
  Node *result = node_helper(c, helper, passed.count, passed.nodes);
  Operand value = {0};
  if (prototype->result == C_VALUE) {
    value = operand_from_helper(c, result);
    direct_require(c, direct, tag_is_not(c, value, TAG_UNRESOLVED));
  } else if (prototype->result == C_STRING || prototype->result == C_TABLE) {
    direct_require(c, direct, test_word(c, result, IF_NOT_EQUAL, 0));
  }
  // A helper that fails has changed nothing, so the effect counts only from here.
  if (prototype->effects) note_effect(c);
  if (value.tag) return give_value(c, direct, value);
  give_unboxed(c, direct, result);
}
