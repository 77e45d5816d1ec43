// Hands one instruction to the VM, and picks up where that leaves the stack.
#include "jit/builder/operations.h"

#include "jit/builder/operands.h"
#include "jit/builder/retries.h"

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

Node *build_operation(const Context *c) {
  State *state = c->builder->state;
  Instruction instruction = c->instruction;
  int a = slot_of(c, instruction.a);
  learn_that_code_may_collect(c);
  slots_drop_dead(c, state);
  slots_write(c, -1, SLOT_LIMIT);
  if (state->open_count) {
    Node *bytes = node_with(c, IR_MULTIPLY, state->open_count, sizeof(Value));
    Node *top = node_compute(c, IR_ADD, slot_pointer(c, state->open_first), bytes);
    node_write(c, MEMBER(node_thread(c), lua_State, top), top);
  }
  c->builder->graph->calls_lua = true;
  Node *outcome = node_append(c, IR_OPERATE, TYPE_WORD, 0, NULL);
  outcome->offset = c->frame->base * (int)sizeof(Value);
  slots_after_running_lua(c);
  slots_forget(c, a, a + written_register_count(instruction));

  if (instruction.opcode == OP_SET_LIST) state->open_count = NULL;
  if (instruction.opcode == OP_VARARG && instruction.c == 0) {
    state->open_first = a;
    state->open_count = outcome;
  }
  if (state->open_count && !ir_is_constant(state->open_count)) {
    Node *top = node_read(c, MEMBER(node_thread(c), lua_State, top), TYPE_WORD);
    Node *bytes = node_compute(c, IR_SUBTRACT, top, slot_pointer(c, state->open_first));
    state->open_count = node_with(c, IR_DIVIDE_UNSIGNED, bytes, sizeof(Value));
  }
  return outcome;
}

void build_general_case(const Context *c) {
  Opcode opcode = c->instruction.opcode;
  Test holds = test_word(c, build_operation(c), IF_NOT_EQUAL, 0);
  if (opcode_is_test(opcode)) decide(c, holds, test_outcomes(c));
  if (opcode == OP_FOR_PREPARE) path_branch(c, test_negated(holds), jump_arrival(c));
}
