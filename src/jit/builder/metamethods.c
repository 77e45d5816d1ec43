// Finds the metamethod of an operator, an index or a call, and makes its frame.
#include "jit/builder/metamethods.h"

#include "jit/builder/calls.h"
#include "jit/builder/cells.h"
#include "jit/builder/inlining.h"
#include "jit/builder/operands.h"
#include "jit/builder/shapes.h"
#include "jit/builder/table_reads.h"

static Node *metatable_of(const Context *c, Operand value, Tag tag) {
  if (tag == TAG_TABLE) return table_metatable(c, value.payload);
  return userdata_metatable(c, value.payload);
}

static bool expect(const Context *c, Test test) { return require(c, test, EXIT_BAD_OPERAND); }

// Requires that there is a metatable and that it has the event's key, and returns that key's value.
static Operand find_metamethod(const Context *c, Node *metatable, Event event) {
  Node *name = node_symbol(c, SYMBOL_STRING, JOB_FIRST_EVENT + event);
  expect(c, test_word(c, metatable, IF_NOT_EQUAL, 0));
  Operand method;
  if (cell_recall(c, CELL_FIELD, metatable, name, &method)) return method;
  Node *slot = find_slot(c, metatable, name);
  expect(c, test_word(c, slot, IF_GREATER_EQUAL, 0));
  Cell cell = cell_of_field(c, metatable, name, slot);
  return cell_read(c, &cell);
}

static bool is_index(Event event) { return event == EVENT_INDEX || event == EVENT_NEW_INDEX; }

// Decides whether to inline the metamethod that the feedback names. If so, it requires that
// `method` is that function, and returns its place in the tree. Otherwise it returns NULL.
static InlineTree *tree_for(const Context *c, const Call *call, Operand method) {
  CalleeId callee_id = c->site->metamethod;
  if (callee_id < CALLEE_FIRST_FUNCTION) return NULL;
  InlineTree *tree = choose_to_inline(c, call, callee_id - CALLEE_FIRST_FUNCTION);
  if (!tree) return NULL;
  expect(c, (Test){IF_EQUAL, function_id_of(c, method.payload),
                   node_symbol(c, SYMBOL_FUNCTION_ID, tree->function)});
  return tree;
}

// Calls `method` in a frame just above the current one, and finishes the instruction with its
// result. `stored` is the third argument of __newindex, and otherwise NULL.
static void call_metamethod(const Context *c, Operand method, Operand left, Operand right,
                            const Operand *stored) {
  Join returned = {0};
  int slot = c->frame->base + c->frame->function->frame_size;
  Call call = {.caller = c,
               .slot = slot,
               .argument_count = node_word(c, stored ? 3 : 2),
               .wanted = 1,
               .kind = LINK_OPERATION,
               .returns = &returned};
  if (c->site->metamethod) expect(c, tag_is(c, method, TAG_CLOSURE));
  InlineTree *tree = tree_for(c, &call, method);
  if (!is_reachable(c)) return;
  slots_drop_dead(c, c->builder->state);
  if (c->instruction.opcode == OP_GET_METHOD) slot_set(c, slot_of(c, c->instruction.a) + 1, left);
  Operand frame[] = {method, left, right};
  for (int i = 0; i < 3; i++) slot_set(c, slot + i, operand_refine(c, frame[i]));
  if (stored) slot_set(c, slot + 3, *stored);
  if (tree) {
    inline_call(c, call, tree);
  } else {
    call_function(c, &call);
  }

  if (!path_resume(c, &returned)) return;
  Operand result = slot_get(c, slot);
  if (opcode_is_test(c->instruction.opcode))
    return decide(c, test_truthy(c, result), test_outcomes(c));
  if (!stored) result_set(c, result);
  path_jump(c, next_instruction(c));
}

// The left operand's metamethod comes first, and a number has none unless a debugger gave it one.
static void call_for_operator(const Context *c, Event event, Operand left, Operand right) {
  Join numbers = {0}, found = {0};
  if (event == EVENT_EQUAL) {
    expect(c, tag_is(c, right, TAG_TABLE));
    expect(c, (Test){IF_NOT_EQUAL, node_as_word(c, left.payload), node_as_word(c, right.payload)});
  }
  bool may_be_number = event != EVENT_EQUAL && known_tag(c, left.tag) != TAG_TABLE;
  if (path_branch_if_seen(c, may_be_number, tag_is_not(c, left, TAG_TABLE), &numbers,
                          EXIT_BAD_OPERAND))
    path_send_word(c, metatable_of(c, left, TAG_TABLE), &found);
  if (path_resume(c, &numbers)) {
    expect(c, test_is_number(c, left));
    expect(c, test_word(c, metatable_of_type(c, LUA_TNUMBER), IF_EQUAL, 0));
    if (expect(c, tag_is(c, right, TAG_TABLE)))
      path_send_word(c, metatable_of(c, right, TAG_TABLE), &found);
  }
  Node *metatable = path_receive_word(c, &found);
  if (is_reachable(c)) call_metamethod(c, find_metamethod(c, metatable, event), left, right, NULL);
}

// The metatable of a userdata, or of a table that has no value for the key.
static Node *metatable_to_index(const Context *c, Operand receiver, Operand key) {
  Join tables = {0}, found = {0};
  path_branch(c, tag_is(c, receiver, TAG_TABLE), &tables);
  if (expect(c, tag_is(c, receiver, TAG_USERDATA)))
    path_send_word(c, metatable_of(c, receiver, TAG_USERDATA), &found);
  if (path_resume(c, &tables)) {
    expect(c, tag_is(c, read_raw(c, receiver.payload, key), TAG_NIL));
    path_send_word(c, metatable_of(c, receiver, TAG_TABLE), &found);
  }
  return path_receive_word(c, &found);
}

static void index_through_metatable(const Context *c, Event event, Operand receiver, Operand key) {
  Join chain = {0}, is_function = {0};
  Node *metatable = metatable_to_index(c, receiver, key);
  if (!is_reachable(c)) return;
  Operand method = find_metamethod(c, metatable, event);
  Operand stored = event == EVENT_NEW_INDEX ? operand_x(c) : method;
  if (event == EVENT_INDEX) path_branch(c, tag_is(c, method, TAG_TABLE), &chain);
  path_branch(c, tag_is(c, method, TAG_CLOSURE), &is_function);
  path_branch(c, tag_is(c, method, TAG_C_CLOSURE), &is_function);
  expect(c, tag_is(c, method, TAG_C_FUNCTION));
  if (path_resume(c, &is_function)) {
    call_metamethod(c, method, receiver, key, event == EVENT_NEW_INDEX ? &stored : NULL);
  }
  if (path_resume(c, &chain)) read_inherited(c, metatable, key, true);
}

// Requires a table whose __call is a Lua function, and returns that closure.
static Node *find_call_metamethod(const Context *c, Operand callee) {
  if (!expect(c, tag_is(c, callee, TAG_TABLE))) return node_word(c, 0);
  Operand method = find_metamethod(c, metatable_of(c, callee, TAG_TABLE), EVENT_CALL);
  expect(c, tag_is(c, method, TAG_CLOSURE));
  return method.payload;
}

void resolve_callable(const Context *c, Call *call, Join *otherwise) {
  Context trying = context_with_fallback(c, otherwise);
  Node *closure = find_call_metamethod(&trying, slot_get(c, call->slot));
  if (!is_reachable(c)) return;
  // The table becomes the first argument.
  slots_drop_dead(c, c->builder->state);
  call->argument_count = node_with(c, IR_ADD, call->argument_count, 1);
  for (int i = (int)call->argument_count->integer; i > 0; i--) {
    slot_set(c, call->slot + i, slot_get(c, call->slot + i - 1));
  }
  slot_set(c, call->slot, operand_tagged(c, TAG_CLOSURE, closure));
}

// Finds the two operands, as the source wrote them. Returns false for an instruction whose
// metamethods are too rare to be worth code of their own, and are left to the VM.
static bool find_operands(const Context *c, Operand *left, Operand *right) {
  Instruction instruction = c->instruction;
  Opcode opcode = instruction.opcode;
  bool may_be_swapped = false;
  switch (opcode) {
    case OP_GET_INDEX: *right = operand_integer(c, instruction.c); break;
    case OP_GET_FIELD: *right = constant_get(c, instruction.c); break;
    case OP_GET_METHOD: *right = operand_x(c); break;
    case OP_GET_TABLE: *right = register_get(c, instruction.c); break;
    case OP_ADD_IMMEDIATE: {
      int sign = instruction.flags & FLAG_NEGATED ? -1 : 1;
      *right = operand_integer(c, (int64_t)sign * operand_immediate(instruction.c));
      may_be_swapped = true;
      break;
    }
    // The metamethod of a unary operator is given its operand twice.
    case OP_NEGATE:
    case OP_LENGTH: *right = register_get(c, instruction.b); break;
    case OP_SET_TABLE:
    case OP_SET_FIELD:
    case OP_EQUAL:
    case OP_LESS:
    case OP_LESS_EQUAL:
      *left = register_get(c, instruction.a);
      *right = (opcode == OP_SET_FIELD ? constant_get : register_get)(c, instruction.b);
      return true;
    default: {
      OperandKind kind = instruction_operand(instruction, 2).kind;
      if (opcode_arithmetic(opcode) == ARITHMETIC_NONE) return false;
      if (kind != OPERAND_R && kind != OPERAND_K) return false;
      *right = (kind == OPERAND_K ? constant_get : register_get)(c, instruction.c);
      may_be_swapped = kind == OPERAND_K;
    }
  }
  bool is_swapped = may_be_swapped && instruction.flags & FLAG_SWAPPED;
  if (is_swapped) *left = *right;
  *(is_swapped ? right : left) = register_get(c, instruction.b);
  return true;
}

void build_metamethod(const Context *c) {
  Event event = instruction_event(c->instruction);
  Operand left, right;
  if (!(is_index(event) || c->site->metamethod) || !find_operands(c, &left, &right)) return;
  Join others = {0};
  // The feedback names an operator's metamethod, which is worth a guard. For indexing it only says
  // that something else happened, which may not have been a metamethod at all.
  bool exits = allows(c, MAY_GUARD) && !is_index(event);
  Context trying = context_with_fallback(c, exits ? NULL : &others);
  if (is_index(event)) {
    index_through_metatable(&trying, event, left, right);
  } else {
    call_for_operator(&trying, event, left, right);
  }
  path_resume(c, &others);
}
