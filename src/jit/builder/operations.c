// Hands one instruction to the VM, and picks up where that leaves the stack.
#include "jit/builder/operations.h"

#include "jit/builder/countdown.h"
#include "jit/builder/observing.h"
#include "jit/builder/operands.h"
#include "jit/builder/retries.h"

void store_top(const Context *c, int first, Node *count) {
  Node *bytes = node_with(c, IR_MULTIPLY, count, sizeof(Value));
  Node *top = node_compute(c, IR_ADD, slot_pointer(c, first), bytes);
  node_write(c, MEMBER(node_thread(c), lua_State, top), top);
}

void hand_stack_to_vm(const Context *c) {
  learn_that_code_may_collect(c);
  observe_call(c);
  slots_drop_dead(c, c->builder->state);
  slots_write(c, -1, SLOT_LIMIT);
  // The VM finds the end of the open values at the thread's top.
  if (open_values_count(c)) store_top(c, open_values_first(c), open_values_count(c));
  c->builder->graph->calls_lua = true;
  countdown_settle(c);
}

void recount_open_values(const Context *c) {
  if (!open_values_count(c) || ir_is_constant(open_values_count(c))) return;
  int first = open_values_first(c);
  Node *top = node_read(c, MEMBER(node_thread(c), lua_State, top), TYPE_WORD);
  Node *bytes = node_compute(c, IR_SUBTRACT, top, slot_pointer(c, first));
  open_values_set(c, first, node_with(c, IR_DIVIDE_UNSIGNED, bytes, sizeof(Value)));
}

Node *build_operation(const Context *c) {
  Instruction instruction = c->instruction;
  hand_stack_to_vm(c);
  Node *outcome = node_append(c, IR_OPERATE, TYPE_WORD, 0, NULL);
  outcome->frame_offset = c->frame->base * (int)sizeof(Value);
  slots_after_running_lua(c);

  // The results are on the stack. A concatenation may also use the slots above its operands.
  RegisterRange written = instruction_writes(instruction);
  int first = c->frame->base + written.first;
  bool reaches_top = written.is_open || instruction.opcode == OP_CONCAT;
  slots_forget(c, first, reaches_top ? SLOT_LIMIT : c->frame->base + written.end);

  if (instruction.opcode == OP_SET_LIST) open_values_clear(c);
  bool is_expansion = instruction.opcode == OP_VARARG || instruction.opcode == OP_VARARG_UNPACK;
  if (is_expansion && written.is_open) open_values_set(c, first, outcome);
  if (instruction.opcode == OP_TAIL_CALL) open_values_set(c, first + 1, outcome);
  recount_open_values(c);
  return outcome;
}

void build_general_case(const Context *c) {
  Opcode opcode = c->instruction.opcode;
  Test holds = test_word(c, build_operation(c), IF_NOT_EQUAL, 0);
  if (opcode_is_test(opcode)) decide(c, holds, test_outcomes(c));
  if (opcode == OP_FOR_PREPARE) path_branch(c, test_negated(holds), jump_arrival(c));
}
