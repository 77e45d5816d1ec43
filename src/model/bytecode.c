#include "model/bytecode.h"

#include "base/memory.h"

#define AS_INFO(name, a, b, c, meaning) {#name, {OPERAND_##a, OPERAND_##b, OPERAND_##c}},
const OpcodeInfo opcode_info[OPCODE_COUNT] = {OPCODES(AS_INFO)};
#undef AS_INFO

DecodedOperand instruction_operand(Instruction instruction, int position) {
  OperandKind kind = opcode_info[instruction.opcode].operands[position];
  if (operand_kind_is_wide(kind)) return (DecodedOperand){kind, instruction.wide};
  if (kind == OPERAND_X) kind = instruction.flags & FLAG_CONSTANT ? OPERAND_K : OPERAND_R;
  uint16_t field = (uint16_t[]){instruction.a, instruction.b, instruction.c}[position];
  if (kind == OPERAND_R || kind == OPERAND_K) return (DecodedOperand){kind, operand_index(field)};
  return (DecodedOperand){kind, kind == OPERAND_I ? operand_immediate(field) : field};
}

Event instruction_event(Instruction instruction) {
  bool is_negated = instruction.flags & FLAG_NEGATED;
  switch (instruction.opcode) {
    case OP_GET_GLOBAL ... OP_GET_FIELD:
    case OP_GET_METHOD: return EVENT_INDEX;
    case OP_SET_GLOBAL ... OP_SET_FIELD: return EVENT_NEW_INDEX;
    case OP_ADD_IMMEDIATE: return is_negated ? EVENT_SUBTRACT : EVENT_ADD;
    case OP_ADD_CONSTANT ... OP_XOR_CONSTANT: return instruction.opcode - OP_ADD_CONSTANT;
    case OP_SHIFT_RIGHT_IMMEDIATE: return is_negated ? EVENT_SHIFT_LEFT : EVENT_SHIFT_RIGHT;
    case OP_SHIFT_LEFT_OF_IMMEDIATE: return EVENT_SHIFT_LEFT;
    case OP_ADD ... OP_COMPLEMENT: return instruction.opcode - OP_ADD;
    case OP_LENGTH: return EVENT_LENGTH;
    case OP_CONCAT: return EVENT_CONCAT;
    case OP_EQUAL: return EVENT_EQUAL;
    case OP_LESS:
    case OP_LESS_IMMEDIATE:
    case OP_GREATER_IMMEDIATE: return EVENT_LESS;
    case OP_LESS_EQUAL:
    case OP_LESS_EQUAL_IMMEDIATE:
    case OP_GREATER_EQUAL_IMMEDIATE: return EVENT_LESS_EQUAL;
    case OP_CLOSE:
    case OP_RETURN: return EVENT_CLOSE;
    default: return EVENT_COUNT;
  }
}

RegisterRange instruction_writes(Instruction instruction) {
  enum { ALL = UINT8_MAX + 1 };
  int a = operand_index(instruction.a);
  switch (instruction.opcode) {
    case OP_SET_UPVALUE:
    case OP_SET_GLOBAL ... OP_SET_FIELD:
    case OP_CLOSE ... OP_TEST:
    case OP_RETURN ... OP_RETURN_ONE:
    case OP_ITERATE_PREPARE:
    case OP_SET_LIST:
    case OP_VARARG_PREPARE: return (RegisterRange){0, 0};
    case OP_LOAD_NIL:
    case OP_CONCAT: return (RegisterRange){a, a + instruction.b};
    case OP_GET_METHOD: return (RegisterRange){a, a + 2};
    case OP_FOR_PREPARE:
    case OP_FOR_LOOP: return (RegisterRange){a, a + 4};
    case OP_ITERATE_LOOP: return (RegisterRange){a + 2, a + 3};
    case OP_ITERATE_CALL: return (RegisterRange){a + 4, ALL};
    case OP_CALL:
    case OP_TAIL_CALL: return (RegisterRange){a, ALL};
    case OP_VARARG: return (RegisterRange){a, instruction.c ? a + instruction.c - 1 : ALL};
    default: return (RegisterRange){a, a + 1};
  }
}

// Feedback comes first and starts at a multiple of its size, so no record spans two cache lines.
enum { HEADER_BYTES = ROUND_UP(sizeof(Bytecode), sizeof(Feedback)) };

size_t bytecode_size_bytes(const Bytecode *bytecode) {
  size_t line_bytes = bytecode->lines ? sizeof *bytecode->lines : 0;
  size_t code_bytes = bytecode->borrows_code ? 0 : sizeof(Instruction) + line_bytes;
  return HEADER_BYTES + bytecode->length * (sizeof(Feedback) + code_bytes) +
         bytecode->constant_count * sizeof(Value) + bytecode->child_count * sizeof(void *) +
         bytecode->local_count * sizeof(LocalVariable);
}

static void *append(char **cursor, const void *items, size_t size_bytes) {
  void *copy = *cursor;
  if (size_bytes) memcpy(copy, items, size_bytes);
  *cursor += size_bytes;
  return copy;
}

Bytecode *bytecode_create(const Bytecode *draft) {
  Bytecode *made = memory_allocate(MEMORY_SCRIPTS, bytecode_size_bytes(draft));
  if (!made) return NULL;
  *made = *draft;
  made->feedback = (Feedback *)((char *)made + HEADER_BYTES);
  char *cursor = (char *)(made->feedback + made->length);
  made->constants = append(&cursor, draft->constants, draft->constant_count * sizeof(Value));
  if (!draft->borrows_code) {
    made->code = append(&cursor, draft->code, draft->length * sizeof(Instruction));
  }
  made->children = append(&cursor, draft->children, draft->child_count * sizeof(void *));
  made->locals = append(&cursor, draft->locals, draft->local_count * sizeof(LocalVariable));
  if (draft->lines && !draft->borrows_code) {
    made->lines = append(&cursor, draft->lines, draft->length * sizeof(int32_t));
  }
  return made;
}

void bytecode_destroy(Bytecode *bytecode) {
  memory_free(MEMORY_SCRIPTS, bytecode, bytecode_size_bytes(bytecode));
}
