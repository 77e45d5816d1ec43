// Turns the rows of opcodes.h into a table, and gives their columns a meaning.
#include "model/instruction.h"

#define FEEDBACK__ FEEDBACK_NONE
#define EVENT__ EVENT_NONE
#define AS_INFO(name, a, b, c, reads, writes, flow, feedback, event, ...) \
  [OP_##name] = {#name,        {OPERAND_##a, OPERAND_##b, OPERAND_##c},   \
                 SPAN_##reads, SPAN_##writes,                             \
                 FLOW_##flow,  FEEDBACK_##feedback,                       \
                 EVENT_##event},
const OpcodeInfo opcode_info[OPCODE_COUNT] = {OPCODES(AS_INFO)};
#undef AS_INFO

DecodedOperand instruction_operand(Instruction instruction, int position) {
  OperandKind kind = opcode_info[instruction.opcode].operands[position];
  uint16_t field = position == 0 ? instruction.a : position == 1 ? instruction.b : instruction.c;
  switch (kind) {
    case OPERAND__:
    case OPERAND_U:
    case OPERAND_N: return (DecodedOperand){kind, field};
    case OPERAND_I: return (DecodedOperand){kind, operand_immediate(field)};
    case OPERAND_R: return (DecodedOperand){kind, operand_index(field)};
    case OPERAND_K:
    case OPERAND_KS:
    case OPERAND_KN:
    case OPERAND_KI: return (DecodedOperand){OPERAND_K, operand_index(field)};
    case OPERAND_X:
    case OPERAND_XS:
      kind = instruction.flags & FLAG_CONSTANT ? OPERAND_K : OPERAND_R;
      return (DecodedOperand){kind, operand_index(field)};
    case OPERAND_WK:
    case OPERAND_WI:
    case OPERAND_WN:
    case OPERAND_WJ: return (DecodedOperand){kind, instruction.wide};
  }
  UNREACHABLE();
}

Event instruction_event(Instruction instruction) {
  if (instruction.flags & FLAG_NEGATED) {
    if (instruction.opcode == OP_ADD_IMMEDIATE) return EVENT_SUBTRACT;
    if (instruction.opcode == OP_SHIFT_RIGHT_IMMEDIATE) return EVENT_SHIFT_LEFT;
  }
  return opcode_event(instruction.opcode);
}

static RegisterRange counted(int first, int count) {
  return (RegisterRange){.first = first, .end = first + count};
}

static RegisterRange open_from(int first) {
  return (RegisterRange){.first = first, .end = REGISTER_LIMIT, .is_open = true};
}

static RegisterRange span_registers(RegisterSpan span, Instruction instruction) {
  int a = operand_index(instruction.a), b = instruction.b, c = instruction.c;
  switch (span) {
    case SPAN__: return counted(0, 0);
    case SPAN_A:
    case SPAN_MAYBE_A: return counted(a, 1);
    case SPAN_PAIR: return counted(a, 2);
    case SPAN_RUN: return counted(a, b);
    case SPAN_ARGUMENTS: return b ? counted(a, b) : open_from(a);
    case SPAN_RETURNED: return b ? counted(a, b - 1) : open_from(a);
    case SPAN_RESULTS: return c ? counted(a, c - 1) : open_from(a);
    case SPAN_OPEN: return open_from(a);
    case SPAN_LIST:
      return instruction.item_count ? counted(a, 1 + instruction.item_count) : open_from(a);
    case SPAN_FOR_STATE: return counted(a, NUMERIC_FOR_OPERAND_COUNT);
    case SPAN_FOR_ALL: return counted(a, NUMERIC_FOR_VARIABLE + 1);
    case SPAN_ITERATION: return counted(a, GENERIC_FOR_OPERAND_COUNT);
    case SPAN_EXCHANGED:
      return DIALECT_LOOP_VARIABLE_IS_CONTROL ? counted(a + GENERIC_FOR_CLOSING, 2) : counted(0, 0);
    case SPAN_VARIABLES: return counted(a + GENERIC_FOR_VARIABLES, c);
    case SPAN_VARIABLE: return counted(a + GENERIC_FOR_VARIABLES, 1);
    case SPAN_CONTROL:
      return DIALECT_LOOP_VARIABLE_IS_CONTROL ? counted(0, 0) : counted(a + GENERIC_FOR_CONTROL, 1);
    case SPAN_EXTRAS: return DIALECT_HAS_VARARG_TABLES ? counted(instruction.a, 1) : counted(0, 0);
  }
  UNREACHABLE();
}

RegisterRange instruction_reads(Instruction instruction) {
  return span_registers(opcode_info[instruction.opcode].reads, instruction);
}

RegisterRange instruction_results(Instruction instruction) {
  return span_registers(opcode_info[instruction.opcode].writes, instruction);
}

RegisterRange instruction_writes(Instruction instruction) {
  RegisterRange results = instruction_results(instruction);
  return opcode_is_call(instruction.opcode) ? open_from(results.first) : results;
}

Successors instruction_successors(const Instruction *code, uint32_t pc) {
  switch (opcode_flow(code[pc].opcode)) {
    case FLOW_NEXT:
    case FLOW_CALL: return (Successors){1, {pc + 1}};
    case FLOW_SKIP: return (Successors){1, {pc + 2}};
    case FLOW_JUMP: return (Successors){1, {jump_target(code, pc)}};
    case FLOW_BRANCH: return (Successors){2, {pc + 1, jump_target(code, pc)}};
    case FLOW_TEST: return (Successors){2, {pc + 1, pc + 2}};
    case FLOW_RETURN: return (Successors){0};
  }
  UNREACHABLE();
}
