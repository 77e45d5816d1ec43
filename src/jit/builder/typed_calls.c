// Direct calls of typed C functions.
#include "jit/builder/typed_calls.h"

#include "jit/builder/arithmetic.h"
#include "jit/builder/cells.h"
#include "jit/builder/returns.h"
#include "model/signature.h"

typedef struct Arguments {
  Node *nodes[SIGNATURE_WORD_LIMIT + SIGNATURE_PARAMETER_LIMIT + 1];
  uint32_t count;
} Arguments;

static void add(Arguments *arguments, Node *node) { arguments->nodes[arguments->count++] = node; }

static bool expect(const Context *c, Test test) { return require(c, test, EXIT_TYPED_ARGUMENT); }

static Node *payload_with_tag(const Context *c, Operand value, Tag tag) {
  expect(c, tag_is(c, value, tag));
  return node_as_word(c, value.payload);
}

// Nothing can change these upvalues.
static Node *upvalue_of(const Context *c, Node *closure, int index) {
  int32_t offset = (int32_t)(offsetof(CClosure, upvalues) + (size_t)index * sizeof(Value));
  return node_load(c, (Address){closure, NULL, 0, offset, sizeof(Payload)}, 0);
}

static Node *checked_userdata(const Context *c, Operand value, Node *metatable) {
  Node *userdata = payload_with_tag(c, value, TAG_USERDATA);
  Node *own = node_load(c, MEMBER(userdata, Userdata, metatable), ALIAS_METATABLE);
  expect(c, (Test){IF_EQUAL, own, metatable});
  Node *count = node_load(c, MEMBER(userdata, Userdata, user_value_count), 0);
  Node *end = node_compute(c, IR_ADD, userdata, node_with(c, IR_MULTIPLY, count, sizeof(Value)));
  return node_with(c, IR_ADD, end, offsetof(Userdata, user_values));
}

static Arguments unbox_arguments(const Context *c, const Call *call, Signature signature,
                                 Node *closure) {
  Arguments arguments = {0};
  int position = 0, metatable = TYPED_METATABLE;
  CType type;
  for (int i = 0; (type = signature_parameter(signature, i)) != C_NONE && is_reachable(c); i++) {
    if (type == C_ISOLATE) {
      add(&arguments, node_isolate(c));
      continue;
    }
    Operand value = position++ < call->argument_count->integer ? slot_get(c, call->slot + position)
                                                               : operand_bare(c, TAG_NIL);
    if (type == C_INTEGER) {
      add(&arguments, payload_with_tag(c, value, TAG_INTEGER));
    } else if (type == C_NUMBER) {
      expect(c, test_word(c, node_with(c, IR_ADD, value.tag, -TAG_INTEGER), IF_BELOW, 2));
      add(&arguments, number_as_float(c, value, BOTH_SUBTYPES, false));
    } else if (type == C_BOOLEAN) {
      add(&arguments, test_value(c, test_truthy(c, value)));
    } else if (type == C_USERDATA) {
      add(&arguments, checked_userdata(c, value, upvalue_of(c, closure, metatable)));
      metatable += TYPED_UPVALUES_PER_USERDATA;
    } else {
      Node *string = payload_with_tag(c, value, TAG_STRING);
      add(&arguments, node_with(c, IR_ADD, string, offsetof(String, bytes)));
      if (type == C_SIZED_STRING) add(&arguments, string_length(c, string));
    }
  }
  return arguments;
}

// Only assertions read the flag.
static void mark_call(const Context *c, bool is_inside) {
#ifdef NDEBUG
  (void)c, (void)is_inside;
#else
  Address flag = {node_isolate_field(c, ISOLATE_IS_IN_TYPED_CALL), NULL, 0, 0, sizeof(bool)};
  node_write(c, flag, node_word(c, is_inside));
#endif
}

// The exit names this very instruction, which typed_call_take_over() finishes. No other exit may
// share its frame state, and no fallback may make the call again.
static void require_after_call(const Context *c, Test test) {
  Context exiting = context_with_fallback(c, NULL);
  c->builder->state->frame_state = NULL;
  c->builder->state->is_committed = false;
  require(&exiting, test, EXIT_TYPED_CALL);
  note_effect(c);
}

static void give(const Context *c, const Call *call, Operand result) {
  if (!is_reachable(c)) return;
  slot_set(c, call->slot, result);
  deliver_results(call, call->slot, node_word(c, 1));
}

static void give_text(const Context *c, const Call *call, Node *text) {
  Join none = {0};
  path_branch(c, test_word(c, text, IF_EQUAL, 0), &none);
  Node *string = HELPER(c, TYPED_STRING, node_isolate(c), text);
  require_after_call(c, test_word(c, string, IF_NOT_EQUAL, 0));
  give(c, call, operand_tagged(c, TAG_STRING, string));
  if (path_resume(c, &none)) give(c, call, operand_bare(c, TAG_NIL));
}

bool typed_call_fits(Signature signature, const Call *call) {
  return ir_is_constant(call->argument_count) && !signature_fault(signature);
}

Node *signature_of(const Context *c, Node *closure) {
  Node *bits = node_load(c, (Address){closure, NULL, 0, sizeof(Object), sizeof(uint32_t)}, 0);
  return node_with(c, IR_SHIFT_RIGHT, bits, 32 - SIGNATURE_BITS);
}

void build_typed_call(const Context *c, Signature signature, const Call *call) {
  Node *closure = node_as_word(c, slot_payload(c, call->slot));
  Arguments arguments = unbox_arguments(c, call, signature, closure);
  if (!is_reachable(c)) return;
  add(&arguments, upvalue_of(c, closure, TYPED_FUNCTION));
  CType type = signature_result(signature);
  mark_call(c, true);
  Node *result = node_append(c, IR_CALL_TYPED, type == C_NUMBER ? TYPE_FLOAT : TYPE_WORD,
                             arguments.count, arguments.nodes);
  mark_call(c, false);
  note_effect(c);
  if (signature_takes_isolate(signature)) {
    Address error = {node_isolate_field(c, ISOLATE_TYPED_ERROR), NULL, 0, 0, sizeof(String *)};
    require_after_call(c, test_word(c, node_read(c, error, TYPE_WORD), IF_EQUAL, 0));
  }
  switch (type) {
    case C_INTEGER: return give(c, call, operand_tagged(c, TAG_INTEGER, result));
    case C_NUMBER: return give(c, call, operand_tagged(c, TAG_FLOAT, result));
    case C_BOOLEAN: {
      // A `bool` leaves the rest of its register undefined.
      Node *tag = node_with(c, IR_ADD, node_with(c, IR_AND, result, 1), TAG_FALSE);
      return give(c, call, (Operand){tag, node_undefined(c)});
    }
    case C_STRING: return give_text(c, call, result);
    default: return deliver_results(call, call->slot, node_word(c, 0));
  }
}
