// Finds the metamethod of an operator, an index or a call, and makes its frame.
#include "jit/builder/metamethods.h"

#include "jit/builder/call_plans.h"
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

static bool expect(const Context *c, Test test) { return require(c, test, EXIT_METATABLE); }

// The slot of a metamethod's name. Where it has always been the same one, a guard replaces the
// probe, and loading the metamethod need not wait for either.
static Node *find_method_slot(const Context *c, Node *metatable, Node *name) {
  int seen = seen_method_slot(metamethod_site(c)->flags);
  if (seen < 0 || c->fallback || has_seen(c, SEEN_FAILURE)) return find_slot(c, metatable, name);
  return guess_slot(c, metatable, name, seen, EXIT_METATABLE);
}

// Requires that there is a metatable and that it has the event's key, and returns that key's value.
static Operand find_metamethod(const Context *c, Node *metatable, Event event) {
  Node *name = node_symbol(c, SYMBOL_STRING, JOB_FIRST_EVENT + event);
  expect(c, test_word(c, metatable, IF_NOT_EQUAL, 0));
  Operand method;
  if (cell_recall(c, CELL_FIELD, metatable, name, &method)) return method;
  Node *slot = find_method_slot(c, metatable, name);
  expect(c, test_word(c, slot, IF_GREATER_EQUAL, 0));
  Cell cell = cell_of_field(c, metatable, name, slot);
  return cell_read(c, &cell);
}

static bool is_index(Event event) { return event == EVENT_INDEX || event == EVENT_NEW_INDEX; }

// A call of a metamethod, in a frame just above the current one.
typedef struct MetamethodCall {
  Operand method;
  int argument_count;
  Operand arguments[3];
} MetamethodCall;

static void push_frame(const Context *c, const MetamethodCall *pushed, int slot) {
  slots_drop_dead(c, c->builder->state);
  if (c->instruction.opcode == OP_GET_METHOD) {
    slot_set(c, slot_of(c, c->instruction.a) + 1, pushed->arguments[0]);
  }
  slot_set(c, slot, operand_refine(c, pushed->method));
  for (int i = 0; i < pushed->argument_count; i++) {
    slot_set(c, slot + 1 + i, operand_refine(c, pushed->arguments[i]));
  }
}

// Calls or inlines the method, which is known to be a function, and finishes the instruction with
// its result.
static void call_metamethod(const Context *c, const MetamethodCall *pushed) {
  Join returned = {0}, unlisted = {0};
  int slot = c->frame->base + c->frame->function->frame_size;
  Call call = {.caller = c,
               .slot = slot,
               .argument_count = node_word(c, pushed->argument_count),
               .wanted = 1,
               .kind = LINK_OPERATION,
               .returns = &returned};
  CallPlan plan = plan_call(c, metamethod_site(c), !c->fallback, &call);
  if (plan.tree_count) path_branch(c, tag_is_not(c, pushed->method, TAG_CLOSURE), &unlisted);
  for (int i = 0; i <= plan.tree_count && is_reachable(c); i++) {
    Join others = {0};
    InlineTree *tree = select_closure_case(c, &plan, i, pushed->method.payload, &others);
    if (tree && is_reachable(c)) {
      push_frame(c, pushed, slot);
      inline_call(c, call, tree);
    }
    path_resume(c, &others);
  }
  if (path_resume(c, &unlisted)) {
    push_frame(c, pushed, slot);
    call_function(c, &call);
  }

  if (!path_resume(c, &returned)) return;
  Operand result = slot_get(c, slot);
  if (opcode_is_test(c->instruction.opcode))
    return decide(c, test_truthy(c, result), test_outcomes(c));
  if (!opcode_writes_table(c->instruction.opcode)) result_set(c, result);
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
                          EXIT_METATABLE))
    path_send_word(c, metatable_of(c, left, TAG_TABLE), &found);
  if (path_resume(c, &numbers)) {
    expect(c, test_is_number(c, left));
    expect(c, test_word(c, metatable_of_type(c, LUA_TNUMBER), IF_EQUAL, 0));
    if (expect(c, tag_is(c, right, TAG_TABLE)))
      path_send_word(c, metatable_of(c, right, TAG_TABLE), &found);
  }
  Node *metatable = path_receive_word(c, &found);
  if (!is_reachable(c)) return;
  Operand method = find_metamethod(c, metatable, event);
  if (expect(c, tag_is(c, method, TAG_CLOSURE)))
    call_metamethod(c, &(MetamethodCall){method, 2, {left, right}});
}

// A key whose tag is known can be looked for with no helper.
static Operand expect_key(const Context *c, Operand key) {
  TagSet seen = metamethod_site(c)->types;
  if (seen == TAG_BIT(TAG_INTEGER)) expect(c, tag_is(c, key, TAG_INTEGER));
  if (seen == TAG_BIT(TAG_STRING)) expect(c, tag_is(c, key, TAG_STRING));
  return operand_refine(c, key);
}

// Requires that the table has no value for the key. A proxy has no fields at all, and then one
// guard serves every name.
static void expect_absence(const Context *c, Node *table, Operand key, uint16_t receivers) {
  if (known_tag(c, key.tag) != TAG_STRING) {
    expect(c, tag_is(c, read_raw(c, table, key), TAG_NIL));
  } else if (!(receivers & SEEN_TABLE_RECEIVER)) {
    expect(c,
           (Test){IF_EQUAL, table_shape(c, table), node_symbol(c, SYMBOL_SHAPE, JOB_EMPTY_SHAPE)});
  } else {
    Join absent = {0};
    Node *slot = find_slot(c, table, key.payload);
    if (path_branch(c, test_word(c, slot, IF_LESS, 0), &absent)) {
      Cell cell = cell_of_field(c, table, key.payload, slot);
      expect(c, test_word(c, cell_read_tag(c, &cell), IF_EQUAL, TAG_NIL));
    }
    path_resume(c, &absent);
  }
}

// The metatable of a userdata, or of a table that has no value for the key.
static Node *metatable_to_index(const Context *c, Operand receiver, Operand key) {
  uint16_t receivers = c->fallback ? UINT16_MAX : metamethod_site(c)->flags;
  Join others = {0}, found = {0};
  if (path_branch_if_seen(c, receivers & SEEN_OTHER_RECEIVER, tag_is_not(c, receiver, TAG_TABLE),
                          &others, EXIT_METATABLE)) {
    expect_absence(c, receiver.payload, expect_key(c, key), receivers);
    path_send_word(c, metatable_of(c, receiver, TAG_TABLE), &found);
  }
  if (path_resume(c, &others) && expect(c, tag_is(c, receiver, TAG_USERDATA)))
    path_send_word(c, metatable_of(c, receiver, TAG_USERDATA), &found);
  return path_receive_word(c, &found);
}

static void index_through_metatable(const Context *c, Event event, Operand receiver, Operand key) {
  Join chain = {0}, is_function = {0};
  Node *metatable = metatable_to_index(c, receiver, key);
  if (!is_reachable(c)) return;
  Operand method = find_metamethod(c, metatable, event);
  MetamethodCall pushed = {method, 2, {receiver, key}};
  if (event == EVENT_NEW_INDEX) pushed.arguments[pushed.argument_count++] = operand_x(c);
  if (c->fallback) {
    if (event == EVENT_INDEX) path_branch(c, tag_is(c, method, TAG_TABLE), &chain);
    path_branch(c, tag_is(c, method, TAG_C_CLOSURE), &is_function);
    path_branch(c, tag_is(c, method, TAG_C_FUNCTION), &is_function);
  }
  expect(c, tag_is(c, method, TAG_CLOSURE));
  if (path_resume(c, &is_function)) call_metamethod(c, &pushed);
  if (path_resume(c, &chain)) read_inherited(c, metatable, key, true);
}

void build_metamethod_of(const Context *c, Node *metatable, Operand left, Operand right) {
  Event event = instruction_event(c->instruction);
  MetamethodCall pushed = {find_metamethod(c, metatable, event), 2, {left, right}};
  if (event == EVENT_NEW_INDEX) pushed.arguments[pushed.argument_count++] = operand_x(c);
  if (expect(c, tag_is(c, pushed.method, TAG_CLOSURE))) call_metamethod(c, &pushed);
}

Node *find_call_metamethod(const Context *c, Node *metatable, Event event) {
  Operand method = find_metamethod(c, metatable, event);
  expect(c, tag_is(c, method, TAG_CLOSURE));
  return method.payload;
}

bool find_metamethod_operands(const Context *c, Operand *left, Operand *right) {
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
    case OP_SET_INDEX:
      *left = register_get(c, instruction.a);
      *right = operand_integer(c, instruction.b);
      return true;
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
  bool is_listed = has_called_metamethod(c);
  if (!(is_index(event) || is_listed) || !find_metamethod_operands(c, &left, &right)) return;
  // A metamethod that the feedback names is worth a guard. If it names none, it says only that
  // something else happened, which may not have been a metamethod at all.
  Join others = {0};
  Context trying = context_with_fallback(c, is_listed && allows(c, MAY_GUARD) ? NULL : &others);
  if (is_index(event)) {
    index_through_metatable(&trying, event, left, right);
  } else {
    call_for_operator(&trying, event, left, right);
  }
  path_resume(c, &others);
}
