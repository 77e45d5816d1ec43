// Chooses how to build an instruction, and builds the simple ones.
#include "jit/builder/instructions.h"

#include "jit/builder/walk.h"

void decide(Builder *b, Test test, Outcomes outcomes) {
  path_branch(b, test, outcomes.if_true);
  path_jump(b, outcomes.if_false);
}

Tag expected_tag(const Builder *b) {
  unsigned types = b->site.types & ~TAG_BIT(TAG_NIL);
  if (b->fallback || !types || types & (types - 1)) return TAG_UNRESOLVED;
  Tag tag = (Tag)__builtin_ctz(types);
  return tag_has_payload(tag) ? tag : TAG_UNRESOLVED;
}

static Join *jump_arrival(const Builder *b, uint32_t pc) {
  return arrival_at(b, jump_target(b->frame->function->code, pc));
}

Outcomes test_outcomes(const Builder *b) {
  Join *taken = jump_arrival(b, b->frame->pc + 1), *skipped = arrival_at(b, b->frame->pc + 2);
  return b->instruction.flags & FLAG_EXPECTED ? (Outcomes){taken, skipped}
                                              : (Outcomes){skipped, taken};
}

// ---- With no speculation ----

static int written_register_count(Instruction instruction) {
  switch (instruction.opcode) {
    case OP_SET_GLOBAL ... OP_SET_FIELD:
    case OP_CLOSE ... OP_TEST:
    case OP_RETURN:
    case OP_ITERATE_PREPARE:
    case OP_SET_LIST: return 0;
    case OP_GET_METHOD: return 2;
    case OP_FOR_PREPARE: return 4;
    case OP_CONCAT:
    case OP_VARARG: return SLOT_LIMIT;
    default: return 1;
  }
}

Node *build_operation(Builder *b) {
  State *state = b->state;
  Instruction instruction = b->instruction;
  int a = slot_of(b, instruction.a);
  forbid_while_replacing_root(b);
  slots_drop_dead(b, state, b->frame->pc);
  slots_write(b, -1, SLOT_LIMIT);
  if (state->open_count) {
    Node *bytes = node_with(b, IR_MULTIPLY, state->open_count, sizeof(Value));
    Node *top = node_compute(b, IR_ADD, slot_pointer(b, state->open_first), bytes);
    node_write(b, MEMBER(node_thread(b), lua_State, top), top);
  }
  b->graph->calls_lua = true;
  Node *outcome = node_append(b, IR_OPERATE, TYPE_WORD, 0, NULL);
  outcome->offset = b->frame->base * (int)sizeof(Value);
  slots_after_running_lua(b);
  slots_forget(b, a, a + written_register_count(instruction));

  if (instruction.opcode == OP_SET_LIST) state->open_count = NULL;
  if (instruction.opcode == OP_VARARG && instruction.c == 0) {
    state->open_first = a;
    state->open_count = outcome;
  }
  if (state->open_count && !ir_is_constant(state->open_count)) {
    Node *top = node_read(b, MEMBER(node_thread(b), lua_State, top), TYPE_WORD);
    Node *bytes = node_compute(b, IR_SUBTRACT, top, slot_pointer(b, state->open_first));
    state->open_count = node_with(b, IR_DIVIDE_UNSIGNED, bytes, sizeof(Value));
  }
  return outcome;
}

static void build_fallback(Builder *b) {
  Opcode opcode = b->instruction.opcode;
  Test holds = test_word(b, build_operation(b), IF_NOT_EQUAL, 0);
  if (opcode_is_test(opcode)) decide(b, holds, test_outcomes(b));
  if (opcode == OP_FOR_PREPARE) path_branch(b, test_negated(holds), jump_arrival(b, b->frame->pc));
}

// ---- By opcode ----

static void build_test_set(Builder *b) {
  Outcomes outcomes = test_outcomes(b);
  Test truthy = test_truthy(b, register_get(b, b->instruction.b));
  bool expected = b->instruction.flags & FLAG_EXPECTED;
  path_branch(b, expected ? test_negated(truthy) : truthy,
              expected ? outcomes.if_false : outcomes.if_true);
  result_set(b, register_get(b, b->instruction.b));
  path_jump(b, expected ? outcomes.if_true : outcomes.if_false);
}

static void build_set_upvalue(Builder *b) {
  Operand value = register_get(b, b->instruction.a);
  // It may point into a frame that this function is inlined in.
  slots_release_captured(b);
  Cell cell = cell_of_upvalue(b, b->instruction.b);
  cell_write(b, &cell, value);
}

static Operand upvalue_get(Builder *b, int index) {
  Cell cell = cell_of_upvalue(b, index);
  return cell_read(b, &cell);
}

static Operand immediate(Builder *b, uint16_t operand) {
  return operand_integer(b, operand_immediate(operand));
}

static void build_by_opcode(Builder *b) {
  Instruction instruction = b->instruction;
  Opcode opcode = instruction.opcode;
#define A register_get(b, instruction.a)
#define B register_get(b, instruction.b)
#define C register_get(b, instruction.c)
#define CONSTANT(operand) constant_get(b, instruction.operand)
#define IMMEDIATE(operand) immediate(b, instruction.operand)
  switch (opcode) {
    case OP_MOVE: return result_set(b, B);
    case OP_LOAD_INTEGER: return result_set(b, operand_integer(b, instruction.wide));
    case OP_LOAD_FLOAT:
      return result_set(b, operand_tagged(b, TAG_FLOAT, node_float(b, instruction.wide)));
    case OP_LOAD_CONSTANT: return result_set(b, operand_constant(b, instruction.wide));
    case OP_LOAD_FALSE: return result_set(b, operand_bare(b, TAG_FALSE));
    case OP_LOAD_TRUE: return result_set(b, operand_bare(b, TAG_TRUE));
    case OP_LOAD_FALSE_SKIP:
      result_set(b, operand_bare(b, TAG_FALSE));
      return path_jump(b, arrival_at(b, b->frame->pc + 2));
    case OP_LOAD_NIL:
      for (int i = 0; i < instruction.b; i++) {
        slot_set(b, slot_of(b, instruction.a) + i, operand_bare(b, TAG_NIL));
      }
      return;
    case OP_GET_UPVALUE: return result_set(b, upvalue_get(b, instruction.b));
    case OP_SET_UPVALUE: return build_set_upvalue(b);

    case OP_GET_GLOBAL: return build_read(b, upvalue_get(b, instruction.b), CONSTANT(c));
    case OP_GET_TABLE: return build_read(b, B, C);
    case OP_GET_INDEX: return build_read(b, B, operand_integer(b, instruction.c));
    case OP_GET_FIELD: return build_read(b, B, CONSTANT(c));
    case OP_GET_METHOD: return build_read(b, B, operand_x(b));
    case OP_SET_GLOBAL:
      return build_write(b, upvalue_get(b, instruction.a), CONSTANT(b), operand_x(b));
    case OP_SET_TABLE: return build_write(b, A, B, operand_x(b));
    case OP_SET_INDEX: return build_write(b, A, operand_integer(b, instruction.b), operand_x(b));
    case OP_SET_FIELD: return build_write(b, A, CONSTANT(b), operand_x(b));
    case OP_LENGTH: return build_length(b, B);
    case OP_NEW_TABLE: return build_new_table(b);
    case OP_SET_LIST: return build_set_list(b);
    case OP_CLOSURE: return build_closure(b);
    case OP_CONCAT: return build_concatenation(b);

    case OP_ADD_IMMEDIATE: return build_arithmetic(b, LUA_OPADD, B, IMMEDIATE(c));
    case OP_SHIFT_RIGHT_IMMEDIATE: return build_arithmetic(b, LUA_OPSHR, B, IMMEDIATE(c));
    case OP_SHIFT_LEFT_OF_IMMEDIATE: return build_arithmetic(b, LUA_OPSHL, IMMEDIATE(c), B);
    // Both runs of opcodes are in the order of the LUA_OP constants.
    case OP_ADD_CONSTANT ... OP_XOR_CONSTANT:
      return build_arithmetic(b, (int)opcode - OP_ADD_CONSTANT, B, CONSTANT(c));
    case OP_ADD ... OP_SHIFT_RIGHT: return build_arithmetic(b, (int)opcode - OP_ADD, B, C);
    case OP_NEGATE: return build_negation(b, B);
    case OP_COMPLEMENT: return build_arithmetic(b, LUA_OPBXOR, B, operand_integer(b, -1));
    case OP_NOT: {
      Node *is_false = test_value(b, test_negated(test_truthy(b, B)));
      return result_set(b, (Operand){node_with(b, IR_ADD, is_false, TAG_FALSE), node_undefined(b)});
    }

    case OP_JUMP: return path_jump(b, jump_arrival(b, b->frame->pc));
    case OP_EQUAL: return build_equal(b, A, B, test_outcomes(b));
    case OP_EQUAL_CONSTANT: return build_equal(b, A, CONSTANT(b), test_outcomes(b));
    case OP_EQUAL_IMMEDIATE: return build_equal(b, A, IMMEDIATE(b), test_outcomes(b));
    case OP_LESS: return build_order(b, IF_LESS, A, B, test_outcomes(b));
    case OP_LESS_EQUAL: return build_order(b, IF_LESS_EQUAL, A, B, test_outcomes(b));
    case OP_LESS_IMMEDIATE: return build_order(b, IF_LESS, A, IMMEDIATE(b), test_outcomes(b));
    case OP_LESS_EQUAL_IMMEDIATE:
      return build_order(b, IF_LESS_EQUAL, A, IMMEDIATE(b), test_outcomes(b));
    case OP_GREATER_IMMEDIATE: return build_order(b, IF_GREATER, A, IMMEDIATE(b), test_outcomes(b));
    case OP_GREATER_EQUAL_IMMEDIATE:
      return build_order(b, IF_GREATER_EQUAL, A, IMMEDIATE(b), test_outcomes(b));
    case OP_TEST: return decide(b, test_truthy(b, A), test_outcomes(b));
    case OP_TEST_SET: return build_test_set(b);

    case OP_CALL: return build_call(b);
    case OP_TAIL_CALL: poll_before_leaving(b); return build_call(b);
    case OP_RETURN ... OP_RETURN_ONE: poll_before_leaving(b); return build_return(b);
    case OP_CLOSE: return close_scope(b, slot_of(b, instruction.a));
    case OP_MARK_TO_CLOSE: return (void)build_operation(b);
    case OP_FOR_PREPARE: return build_for_prepare(b);
    case OP_FOR_LOOP: return build_for_loop(b);
    case OP_ITERATE_PREPARE: return build_iterate_prepare(b);
    case OP_ITERATE_CALL: return build_iterate_call(b);
    case OP_ITERATE_LOOP: return build_iterate_loop(b);
    case OP_VARARG: return build_vararg(b);
    case OP_VARARG_PREPARE:  // part of entering the function
    case OPCODE_COUNT: return;
  }
#undef A
#undef B
#undef C
#undef CONSTANT
#undef IMMEDIATE
}

// ---- How far to trust the feedback ----

// The flags to build an instruction with if it has never run; 0 if it records none.
static uint16_t guessed_flags(Opcode opcode) {
  switch (opcode) {
    case OP_GET_GLOBAL:
    case OP_GET_FIELD:
    case OP_GET_METHOD:
    case OP_SET_GLOBAL:
    case OP_SET_FIELD: return SEEN_OWN | SEEN_METATABLE | SEEN_NO_VALUE | SEEN_MANY_SHAPES;
    case OP_GET_TABLE:
    case OP_GET_INDEX:
    case OP_SET_TABLE:
    case OP_SET_INDEX: return SEEN_OWN | SEEN_ARRAY;
    case OP_ADD_IMMEDIATE ... OP_COMPLEMENT:
    case OP_EQUAL ... OP_GREATER_EQUAL_IMMEDIATE:
    case OP_FOR_PREPARE: return SEEN_INTEGERS;
    case OP_CALL:
    case OP_TAIL_CALL:
    case OP_ITERATE_CALL: return SEEN_MANY_CALLEES;
    case OP_NEW_TABLE:
    case OP_LENGTH:
    case OP_CONCAT: return SEEN_GENERIC;
    default: return 0;
  }
}

bool is_trusted(const Builder *b, const JobSite *site) {
  return !(site->flags & SEEN_BAD_GUESS) && (site->flags & SEEN_FAILURES) != SEEN_FAILURES &&
         b->job->trust != TRUST_NONE;
}

// For --stress=deopt: leaves at every so many of these that the isolate passes.
static void exit_now_and_then(Builder *b) {
  enum { PERIOD = 64 };
  Address counter = {node_isolate_field(b, ISOLATE_STRESS_POINTS), NULL, 0, 0, sizeof(uint32_t)};
  Node *count = node_with(b, IR_ADD, node_read(b, counter, TYPE_WORD), 1);
  node_write(b, counter, count);
  require(b, test_word(b, count, IF_ANY_BIT, PERIOD - 1), EXIT_STRESS);
}

void build_instruction(Builder *b, uint32_t pc) {
  b->frame->pc = pc;
  b->instruction = b->frame->function->code[pc];
  b->site = b->frame->function->sites[pc];
  b->fallback = NULL;
  if (b->is_plain) {
    slots_drop_dead(b, b->state, pc);
    slots_write(b, -1, SLOT_LIMIT);
    slots_forget_registers(b);
  }
  if (b->job->stresses_exits && pc % 3 == 1) exit_now_and_then(b);

  bool has_been_generic = has_seen(b, SEEN_GENERIC);
  uint16_t guess = guessed_flags(b->instruction.opcode);
  if (guess && !b->site.flags && !b->site.types) {
    if (b->job->trust == TRUST_FULL) return give_up(b, EXIT_NEVER_RAN);
    b->site.flags = guess | SEEN_GENERIC;
  }
  Join fallback = {0};
  if (has_seen(b, SEEN_GENERIC) || !is_trusted(b, &b->site)) b->fallback = &fallback;
  build_by_opcode(b);
  b->fallback = NULL;
  if (!fallback.paths) return;
  path_jump(b, next_instruction(b));
  path_resume(b, &fallback);
  if (has_been_generic && !b->is_plain) build_metamethod(b, is_trusted(b, &b->site));
  if (is_reachable(b)) build_fallback(b);
}
