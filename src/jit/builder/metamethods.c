// Metamethods that are called, or inlined, with no operation_start() between. The frame is where
// that would have put it and has the same link, so the interpreter can finish the instruction.
#include "jit/builder/instructions.h"

static Node *metatable_of(Builder *b, Operand value, Tag tag) {
  if (tag == TAG_TABLE) return table_metatable(b, value.payload);
  return node_load(b, MEMBER(value.payload, Userdata, metatable), ALIAS_METATABLE);
}

static void expect(Builder *b, Test test) { require(b, test, EXIT_BAD_OPERAND); }

// Requires that there is one.
static Operand find_metamethod(Builder *b, Node *metatable, Event event) {
  Node *name = node_symbol(b, SYMBOL_STRING, JOB_FIRST_EVENT + event);
  expect(b, test_word(b, metatable, IF_NOT_EQUAL, 0));
  Operand method;
  if (cell_recall(b, CELL_FIELD, metatable, name, &method)) return method;
  Node *slot = find_slot(b, metatable, name);
  expect(b, test_word(b, slot, IF_GREATER_EQUAL, 0));
  Cell cell = cell_of_field(b, metatable, name, slot);
  return cell_read(b, &cell);
}

static bool is_index(Event event) { return event == EVENT_INDEX || event == EVENT_NEW_INDEX; }

// The context in which to inline the one Lua function that the instruction has called, or NULL.
static Context *context_for(Builder *b, const Call *call, Operand method) {
  CalleeId callee_id = b->site.metamethod;
  if (callee_id < CALLEE_FIRST_FUNCTION) return NULL;
  Context *context = choose_to_inline(b, call, callee_id - CALLEE_FIRST_FUNCTION);
  if (!context) return NULL;
  expect(b, (Test){IF_EQUAL, function_id_of(b, method.payload),
                   node_symbol(b, SYMBOL_FUNCTION_ID, context->function)});
  return context;
}

// `stored` is NULL but for __newindex.
static void call_metamethod(Builder *b, Operand method, Operand left, Operand right,
                            const Operand *stored) {
  Join returned = {0};
  int slot = b->frame->base + b->frame->function->frame_size;
  Call call = {.caller = b->frame,
               .slot = slot,
               .argument_count = node_word(b, stored ? 3 : 2),
               .wanted = 1,
               .kind = LINK_OPERATION,
               .returns = &returned};
  if (b->site.metamethod) expect(b, tag_is(b, method, TAG_CLOSURE));
  Context *context = context_for(b, &call, method);
  if (!is_reachable(b)) return;
  slots_drop_dead(b, b->state, b->frame->pc);
  if (b->instruction.opcode == OP_GET_METHOD) slot_set(b, slot_of(b, b->instruction.a) + 1, left);
  Operand frame[] = {method, left, right};
  for (int i = 0; i < 3; i++) slot_set(b, slot + i, operand_refine(b, frame[i]));
  if (stored) slot_set(b, slot + 3, *stored);
  if (context) {
    inline_call(b, call, context);
  } else {
    call_function(b, &call);
  }

  if (!path_resume(b, &returned)) return;
  Operand result = slot_get(b, slot);
  if (opcode_is_test(b->instruction.opcode))
    return decide(b, test_truthy(b, result), test_outcomes(b));
  if (!stored) result_set(b, result);
  path_jump(b, next_instruction(b));
}

// The left operand's metamethod comes first, and a number has none unless a debugger gave it one.
static void call_for_operator(Builder *b, Event event, Operand left, Operand right) {
  Join numbers = {0}, found = {0};
  if (event == EVENT_EQUAL) {
    expect(b, tag_is(b, right, TAG_TABLE));
    expect(b, (Test){IF_NOT_EQUAL, node_as_word(b, left.payload), node_as_word(b, right.payload)});
  }
  bool may_be_number = event != EVENT_EQUAL && operand_known_tag(b, left) != TAG_TABLE;
  path_branch_if_seen(b, may_be_number, tag_is_not(b, left, TAG_TABLE), &numbers, EXIT_BAD_OPERAND);
  if (is_reachable(b)) path_send_word(b, metatable_of(b, left, TAG_TABLE), &found);
  if (path_resume(b, &numbers)) {
    expect(b, test_is_number(b, left));
    expect(b, test_word(b, metatable_of_type(b, LUA_TNUMBER), IF_EQUAL, 0));
    expect(b, tag_is(b, right, TAG_TABLE));
    if (is_reachable(b)) path_send_word(b, metatable_of(b, right, TAG_TABLE), &found);
  }
  Node *metatable = path_receive(b, &found).tag;
  if (is_reachable(b)) call_metamethod(b, find_metamethod(b, metatable, event), left, right, NULL);
}

// The metatable of a userdata, or of a table that has no value for the key.
static Node *metatable_to_index(Builder *b, Operand receiver, Operand key) {
  Join tables = {0}, found = {0};
  path_branch(b, tag_is(b, receiver, TAG_TABLE), &tables);
  expect(b, tag_is(b, receiver, TAG_USERDATA));
  if (is_reachable(b)) path_send_word(b, metatable_of(b, receiver, TAG_USERDATA), &found);
  if (path_resume(b, &tables)) {
    expect(b, tag_is(b, read_raw(b, receiver.payload, key), TAG_NIL));
    path_send_word(b, metatable_of(b, receiver, TAG_TABLE), &found);
  }
  return path_receive(b, &found).tag;
}

static void index_through_metatable(Builder *b, Event event, Operand receiver, Operand key) {
  Join chain = {0}, is_function = {0};
  Node *metatable = metatable_to_index(b, receiver, key);
  if (!is_reachable(b)) return;
  Operand method = find_metamethod(b, metatable, event);
  Operand stored = event == EVENT_NEW_INDEX ? operand_x(b) : method;
  if (event == EVENT_INDEX) path_branch(b, tag_is(b, method, TAG_TABLE), &chain);
  path_branch(b, tag_is(b, method, TAG_CLOSURE), &is_function);
  path_branch(b, tag_is(b, method, TAG_C_CLOSURE), &is_function);
  expect(b, tag_is(b, method, TAG_C_FUNCTION));
  if (path_resume(b, &is_function)) {
    call_metamethod(b, method, receiver, key, event == EVENT_NEW_INDEX ? &stored : NULL);
  }
  if (path_resume(b, &chain)) read_inherited(b, metatable, key, true);
}

void resolve_callable(Builder *b, Call *call, Join *otherwise) {
  Join *fallback = b->fallback;
  b->fallback = otherwise;
  Operand callee = slot_get(b, call->slot);
  expect(b, tag_is(b, callee, TAG_TABLE));
  if (is_reachable(b)) {
    Operand method = find_metamethod(b, metatable_of(b, callee, TAG_TABLE), EVENT_CALL);
    expect(b, tag_is(b, method, TAG_CLOSURE));
    slots_drop_dead(b, b->state, b->frame->pc);
    call->argument_count = node_with(b, IR_ADD, call->argument_count, 1);
    for (int i = (int)call->argument_count->integer; i > 0; i--) {
      slot_set(b, call->slot + i, slot_get(b, call->slot + i - 1));
    }
    slot_set(b, call->slot, operand_tagged(b, TAG_CLOSURE, method.payload));
  }
  b->fallback = fallback;
}

// As the source wrote them. False for an instruction that is left to operation_start().
static bool find_operands(Builder *b, Operand *left, Operand *right) {
  Instruction instruction = b->instruction;
  bool may_be_swapped = false;
  switch (instruction.opcode) {
    case OP_GET_TABLE:
    case OP_ADD ... OP_SHIFT_RIGHT: *right = register_get(b, instruction.c); break;
    case OP_GET_INDEX: *right = operand_integer(b, instruction.c); break;
    case OP_GET_FIELD: *right = constant_get(b, instruction.c); break;
    case OP_GET_METHOD: *right = operand_x(b); break;
    case OP_ADD_IMMEDIATE: {
      int sign = instruction.flags & FLAG_NEGATED ? -1 : 1;
      *right = operand_integer(b, (int64_t)sign * operand_immediate(instruction.c));
      may_be_swapped = true;
      break;
    }
    case OP_ADD_CONSTANT ... OP_XOR_CONSTANT:
      *right = constant_get(b, instruction.c);
      may_be_swapped = true;
      break;
    case OP_NEGATE:
    case OP_LENGTH: *right = register_get(b, instruction.b); break;
    case OP_SET_TABLE:
    case OP_SET_FIELD:
    case OP_EQUAL ... OP_LESS_EQUAL:
      *left = register_get(b, instruction.a);
      *right = (instruction.opcode == OP_SET_FIELD ? constant_get : register_get)(b, instruction.b);
      return true;
    default: return false;
  }
  bool is_swapped = may_be_swapped && instruction.flags & FLAG_SWAPPED;
  if (is_swapped) *left = *right;
  *(is_swapped ? right : left) = register_get(b, instruction.b);
  return true;
}

void build_metamethod(Builder *b, bool may_exit) {
  Event event = instruction_event(b->instruction);
  Operand left, right;
  if (!(is_index(event) || b->site.metamethod) || !find_operands(b, &left, &right)) return;
  Join others = {0};
  b->fallback = may_exit && !is_index(event) ? NULL : &others;
  if (is_index(event)) {
    index_through_metatable(b, event, left, right);
  } else {
    call_for_operator(b, event, left, right);
  }
  b->fallback = NULL;
  path_resume(b, &others);
}
