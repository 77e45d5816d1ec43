// Each kind of plan has a function here, which runs once its operands have matched.
#include "jit/builder/foreign_operators.h"

#include "jit/builder/c_data.h"
#include "jit/builder/cells.h"
#include "jit/builder/metamethods.h"
#include "jit/builder/operands.h"
#include "jit/builder/table_reads.h"

static void finish(const Context *c, Operand result) {
  if (c->instruction.opcode == OP_GET_METHOD && is_reachable(c)) {
    slot_move(c, slot_of(c, c->instruction.a) + 1, slot_of(c, c->instruction.b));
  }
  result_set(c, operand_refine(c, result));
  path_jump(c, next_instruction(c));
}

// ---- Places ----

static Node *place_of(const Context *c, const Match *match) {
  const ForeignPlan *plan = match->plan;
  Node *address = match_operand(c, match, 0);
  if (plan->operands[1].source != SOURCE_NOTHING) {
    address = c_address_plus(c, address, match_operand(c, match, 1), plan->size_bytes);
  }
  return node_with(c, IR_ADD, address, plan->offset_bytes);
}

static CMemory memory_of(const ForeignPlan *plan) {
  return plan->flags & PLAN_IS_VOLATILE ? MEMORY_VOLATILE : MEMORY_ORDINARY;
}

static Node *load_bits(const Context *c, const ForeignPlan *plan, Node *place) {
  Node *window = c_load(c, place, plan_bit_window(plan), memory_of(plan));
  Node *highest = node_with(c, IR_SHIFT_LEFT, window, 64 - plan->first_bit - plan->bit_count);
  IrOp shift = scalar_is_signed(plan->scalar) ? IR_SHIFT_SIGNED : IR_SHIFT_RIGHT;
  return node_with(c, shift, highest, 64 - plan->bit_count);
}

static void store_bits(const Context *c, const ForeignPlan *plan, Node *place, Node *value) {
  ForeignScalar window = plan_bit_window(plan);
  int64_t mask = (int64_t)(UINT64_MAX >> (64 - plan->bit_count) << plan->first_bit);
  Node *kept = node_with(c, IR_AND, c_load(c, place, window, memory_of(plan)), ~mask);
  Node *bits = node_with(c, IR_AND, node_with(c, IR_SHIFT_LEFT, value, plan->first_bit), mask);
  c_store(c, place, window, node_compute(c, IR_OR, kept, bits), memory_of(plan));
}

static bool is_bit_field(const ForeignPlan *plan) {
  return plan->bit_count && !scalar_is_float(plan->scalar);
}

static void load(const Context *c, const Match *match) {
  const ForeignPlan *plan = match->plan;
  Node *place = place_of(c, match);
  if (plan->result_form == FOREIGN_REFERENCE)
    return finish(c, c_data_box(c, match, SCALAR_POINTER, place));
  Node *value = is_bit_field(plan) ? load_bits(c, plan, place)
                                   : c_load(c, place, plan->scalar, memory_of(plan));
  finish(c, plan->result_form ? c_data_box(c, match, plan->scalar, value)
                              : c_scalar_as_value(c, value, plan->scalar));
}

static void store(const Context *c, const Match *match) {
  const ForeignPlan *plan = match->plan;
  Node *place = place_of(c, match), *value = match_operand(c, match, 2);
  if (is_bit_field(plan)) {
    store_bits(c, plan, place, value);
  } else {
    c_store(c, place, plan->scalar, value, memory_of(plan));
  }
  path_jump(c, next_instruction(c));
}

// Field by field, so that a temporary need not be made. All are loaded first, as the two may
// overlap.
static void assign(const Context *c, const Match *match) {
  enum { FIRST_FIELD = 3 };
  const ForeignPlan *plan = match->plan;
  const PlannedOperand *fields = plan->operands;
  Node *to = place_of(c, match), *from = match_operand(c, match, 2), *values[PLAN_OPERAND_LIMIT];
  for (int i = FIRST_FIELD; i < plan->operand_count; i++) {
    Node *address = node_with(c, IR_ADD, from, fields[i].offset_bytes);
    values[i] = c_load(c, address, fields[i].scalar, MEMORY_ORDINARY);
  }
  for (int i = FIRST_FIELD; i < plan->operand_count; i++) {
    Node *address = node_with(c, IR_ADD, to, fields[i].offset_bytes);
    c_store(c, address, fields[i].scalar, values[i], MEMORY_ORDINARY);
  }
  path_jump(c, next_instruction(c));
}

// ---- Pointers ----

static void move_pointer(const Context *c, const Match *match, int sign) {
  const ForeignPlan *plan = match->plan;
  Node *address = match_operand(c, match, plan->subject);
  Node *count = match_operand(c, match, !plan->subject);
  address = c_address_plus(c, address, count, sign * (int64_t)plan->size_bytes);
  finish(c, c_data_box(c, match, SCALAR_POINTER, address));
}

// C's division rounds toward zero. That makes no difference if nothing is left over, as is
// required.
static void subtract_pointers(const Context *c, const Match *match) {
  int64_t size_bytes = match->plan->size_bytes;
  Node *left = match_operand(c, match, 0), *right = match_operand(c, match, 1);
  Node *bytes = node_compute(c, IR_SUBTRACT, left, right);
  Node *count = size_bytes & (size_bytes - 1)
                    ? node_with(c, IR_FLOOR_DIVIDE, bytes, size_bytes)
                    : node_with(c, IR_SHIFT_SIGNED, bytes, __builtin_ctzll((uint64_t)size_bytes));
  require(c, (Test){IF_EQUAL, node_with(c, IR_MULTIPLY, count, size_bytes), bytes},
          EXIT_BAD_OPERAND);
  finish(c, operand_tagged(c, TAG_INTEGER, count));
}

// ---- Boxed integers, and comparisons ----

static IrOp operation_of(Event event) {
  switch (event_arithmetic(event)) {
    case ARITHMETIC_ADD: return IR_ADD;
    case ARITHMETIC_SUBTRACT: return IR_SUBTRACT;
    case ARITHMETIC_MULTIPLY: return IR_MULTIPLY;
    case ARITHMETIC_AND: return IR_AND;
    case ARITHMETIC_OR: return IR_OR;
    default: return IR_XOR;
  }
}

static void compute(const Context *c, const Match *match) {
  Node *left = match_operand(c, match, 0), *right = match_operand(c, match, 1);
  Node *result = node_compute(c, operation_of(instruction_event(c->instruction)), left, right);
  finish(c, c_data_box(c, match, match->plan->scalar, result));
}

static Condition condition_of(Opcode opcode, bool is_signed) {
  switch (opcode) {
    case OP_LESS:
    case OP_LESS_IMMEDIATE: return is_signed ? IF_LESS : IF_BELOW;
    case OP_LESS_EQUAL:
    case OP_LESS_EQUAL_IMMEDIATE: return is_signed ? IF_LESS_EQUAL : IF_BELOW_EQUAL;
    case OP_GREATER_IMMEDIATE: return is_signed ? IF_GREATER : IF_ABOVE;
    case OP_GREATER_EQUAL_IMMEDIATE: return is_signed ? IF_GREATER_EQUAL : IF_ABOVE_EQUAL;
    default: return IF_EQUAL;
  }
}

static void compare(const Context *c, const Match *match) {
  Condition condition = condition_of(c->instruction.opcode, scalar_is_signed(match->plan->scalar));
  Node *left = match_operand(c, match, 0), *right = match_operand(c, match, 1);
  decide(c, (Test){condition, left, right}, test_outcomes(c));
}

// ---- Metatypes ----

static void use_metatype(const Context *c, const Match *match) {
  Node *metatable = match_metatable(c, match);
  if (match->plan->flags & PLAN_FINDS_TABLE && opcode_reads_table(c->instruction.opcode))
    return read_inherited(c, metatable, match->values[1], false);
  if (instruction_event(c->instruction) == EVENT_EQUAL) {
    Node *left = node_as_word(c, match->values[0].payload);
    Test is_same = {IF_EQUAL, left, node_as_word(c, match->values[1].payload)};
    path_branch(c, is_same, test_outcomes(c).if_true);
  }
  // The left operand's metamethod comes first, and a number has none unless a debugger gave it one.
  if (match->plan->subject) {
    require(c, test_word(c, metatable_of_type(c, LUA_TNUMBER), IF_EQUAL, 0), EXIT_METATABLE);
  }
  build_metamethod_of(c, metatable, match->values[0], match->values[1]);
}

// ---- Choosing ----

static bool find_operands(const Context *c, Match *match, const void *data) {
  (void)data;
  Operand *values = match->values;
  Instruction instruction = c->instruction;
  OperandKind second = instruction_operand(instruction, 1).kind;
  if (opcode_is_test(instruction.opcode) && second != OPERAND_R) {
    values[0] = register_get(c, instruction.a);
    values[1] = second == OPERAND_K ? constant_get(c, instruction.b)
                                    : operand_integer(c, operand_immediate(instruction.b));
    return true;
  }
  if (opcode_writes_table(c->instruction.opcode)) values[2] = operand_x(c);
  if (instruction.opcode == OP_GET_GLOBAL || instruction.opcode == OP_SET_GLOBAL) {
    bool reads = instruction.opcode == OP_GET_GLOBAL;
    Cell upvalue = cell_of_upvalue(c, reads ? instruction.b : instruction.a);
    values[0] = cell_read(c, &upvalue);
    values[1] = constant_get(c, reads ? instruction.c : instruction.b);
    return true;
  }
  return find_metamethod_operands(c, &values[0], &values[1]);
}

static void build_plan(const Context *c, const Match *match, const void *data) {
  (void)data;
  switch (match->plan->kind) {
    case PLAN_LOAD: return load(c, match);
    case PLAN_STORE: return store(c, match);
    case PLAN_ASSIGN: return assign(c, match);
    case PLAN_ADD: return move_pointer(c, match, 1);
    case PLAN_SUBTRACT: return move_pointer(c, match, -1);
    case PLAN_DISTANCE: return subtract_pointers(c, match);
    case PLAN_INTEGERS: return compute(c, match);
    case PLAN_COMPARE: return compare(c, match);
    default: assert(match->plan->kind == PLAN_METAMETHOD); return use_metatype(c, match);
  }
}

void build_foreign_operator(const Context *c) {
  build_plans(c, find_operands, build_plan, NULL, has_unplanned_cases(c));
}
