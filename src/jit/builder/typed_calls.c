// Direct calls of a host's typed C functions. Arguments that would need converting, and those that
// are wrong, are left to the ordinary call.
#include "jit/builder/instructions.h"
#include "model/signature.h"

typedef struct Arguments {
  Node *nodes[SIGNATURE_WORD_LIMIT + SIGNATURE_PARAMETER_LIMIT + 1];
  uint32_t count;
} Arguments;

static void add(Arguments *arguments, Node *node) { arguments->nodes[arguments->count++] = node; }

static void expect(Builder *b, Test test) { require(b, test, EXIT_TYPED_ARGUMENT); }

static Node *payload_with_tag(Builder *b, Operand value, Tag tag) {
  expect(b, tag_is(b, value, tag));
  return node_as_word(b, value.payload);
}

// Nothing can change these upvalues.
static Node *upvalue_of(Builder *b, Node *closure, int index) {
  int32_t offset = (int32_t)(offsetof(CClosure, upvalues) + (size_t)index * sizeof(Value));
  return node_load(b, (Address){closure, NULL, 0, offset, sizeof(Payload)}, 0);
}

static Node *checked_userdata(Builder *b, Operand value, Node *metatable) {
  Node *userdata = payload_with_tag(b, value, TAG_USERDATA);
  Node *own = node_load(b, MEMBER(userdata, Userdata, metatable), ALIAS_METATABLE);
  expect(b, (Test){IF_EQUAL, own, metatable});
  Node *count = node_load(b, MEMBER(userdata, Userdata, user_value_count), 0);
  Node *end = node_compute(b, IR_ADD, userdata, node_with(b, IR_MULTIPLY, count, sizeof(Value)));
  return node_with(b, IR_ADD, end, offsetof(Userdata, user_values));
}

static Arguments unbox_arguments(Builder *b, const Call *call, Signature signature, Node *closure) {
  Arguments arguments = {0};
  int position = 0, metatable = TYPED_METATABLE;
  CType type;
  for (int i = 0; (type = signature_parameter(signature, i)) != C_NONE && is_reachable(b); i++) {
    if (type == C_ISOLATE) {
      add(&arguments, node_isolate(b));
      continue;
    }
    Operand value = position++ < call->argument_count->integer ? slot_get(b, call->slot + position)
                                                               : operand_bare(b, TAG_NIL);
    if (type == C_INTEGER) {
      add(&arguments, payload_with_tag(b, value, TAG_INTEGER));
    } else if (type == C_NUMBER) {
      expect(b, test_word(b, node_with(b, IR_ADD, value.tag, -TAG_INTEGER), IF_BELOW, 2));
      add(&arguments, number_as_float(b, value, TAG_BIT(TAG_INTEGER) | TAG_BIT(TAG_FLOAT), false));
    } else if (type == C_BOOLEAN) {
      add(&arguments, test_value(b, test_truthy(b, value)));
    } else if (type == C_USERDATA) {
      add(&arguments, checked_userdata(b, value, upvalue_of(b, closure, metatable)));
      metatable += TYPED_UPVALUES_PER_USERDATA;
    } else {
      Node *string = payload_with_tag(b, value, TAG_STRING);
      add(&arguments, node_with(b, IR_ADD, string, offsetof(String, bytes)));
      if (type == C_SIZED_STRING) add(&arguments, string_length(b, string));
    }
  }
  return arguments;
}

// Only assertions read the flag.
static void mark_call(Builder *b, bool is_inside) {
#ifdef NDEBUG
  (void)b, (void)is_inside;
#else
  Address flag = {node_isolate_field(b, ISOLATE_IS_IN_TYPED_CALL), NULL, 0, 0, sizeof(bool)};
  node_write(b, flag, node_word(b, is_inside));
#endif
}

// The exit names this very instruction, which typed_call_take_over() finishes. No other exit may
// share its frame state, and no fallback may make the call again.
static void require_after_call(Builder *b, Test test) {
  Join *fallback = b->fallback;
  b->fallback = NULL;
  note_effect(b);
  require(b, test, EXIT_TYPED_CALL);
  note_effect(b);
  b->fallback = fallback;
}

static void give(Builder *b, const Call *call, Operand result) {
  if (!is_reachable(b)) return;
  slot_set(b, call->slot, result);
  deliver_results(b, call, call->slot, node_word(b, 1));
}

static void give_text(Builder *b, const Call *call, Node *text) {
  Join none = {0};
  path_branch(b, test_word(b, text, IF_EQUAL, 0), &none);
  Node *string = HELPER(b, TYPED_STRING, node_isolate(b), text);
  require_after_call(b, test_word(b, string, IF_NOT_EQUAL, 0));
  give(b, call, operand_tagged(b, TAG_STRING, string));
  if (path_resume(b, &none)) give(b, call, operand_bare(b, TAG_NIL));
}

bool typed_call_fits(Signature signature, const Call *call) {
  return ir_is_constant(call->argument_count) && !signature_fault(signature);
}

Node *signature_of(Builder *b, Node *closure) {
  Node *bits = node_load(b, (Address){closure, NULL, 0, sizeof(Object), sizeof(uint32_t)}, 0);
  return node_with(b, IR_SHIFT_RIGHT, bits, 32 - SIGNATURE_BITS);
}

void build_typed_call(Builder *b, Signature signature, const Call *call) {
  Node *closure = node_as_word(b, slot_payload(b, call->slot));
  Arguments arguments = unbox_arguments(b, call, signature, closure);
  if (!is_reachable(b)) return;
  add(&arguments, upvalue_of(b, closure, TYPED_FUNCTION));
  CType type = signature_result(signature);
  mark_call(b, true);
  Node *result = node_append(b, IR_CALL_TYPED, type == C_NUMBER ? TYPE_FLOAT : TYPE_WORD,
                             arguments.count, arguments.nodes);
  mark_call(b, false);
  note_effect(b);
  if (signature_takes_isolate(signature)) {
    Address error = {node_isolate_field(b, ISOLATE_TYPED_ERROR), NULL, 0, 0, sizeof(String *)};
    require_after_call(b, test_word(b, node_read(b, error, TYPE_WORD), IF_EQUAL, 0));
  }
  switch (type) {
    case C_INTEGER: return give(b, call, operand_tagged(b, TAG_INTEGER, result));
    case C_NUMBER: return give(b, call, operand_tagged(b, TAG_FLOAT, result));
    case C_BOOLEAN: {
      // A `bool` leaves the rest of its register undefined.
      Node *tag = node_with(b, IR_ADD, node_with(b, IR_AND, result, 1), TAG_FALSE);
      return give(b, call, (Operand){tag, node_undefined(b)});
    }
    case C_STRING: return give_text(b, call, result);
    default: return deliver_results(b, call, call->slot, node_word(b, 0));
  }
}
