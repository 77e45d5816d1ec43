// Prints the listing that --dump=bytecode shows. It knows no opcode by name: the row of each
// (model/opcodes.h) says how to print its operands.
#include "base/number_text.h"
#include "front/compile.h"

enum { SHOWN_STRING_BYTES = 60 };

static void print_string(const String *string, FILE *out) {
  (void)fputc('"', out);
  for (size_t i = 0; i < MINIMUM(string->length, SHOWN_STRING_BYTES); i++) {
    unsigned char byte = (unsigned char)string->bytes[i];
    bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    (void)fprintf(out, is_plain ? "%c" : "\\%03d", byte);
  }
  (void)fputs(string->length > SHOWN_STRING_BYTES ? "\"..." : "\"", out);
}

void bytecode_print_constant(Value value, FILE *out) {
  char text[NUMBER_TEXT_BYTES];
  switch (value.tag) {
    case TAG_STRING: print_string(value.as.string, out); return;
    case TAG_INTEGER: integer_to_text(value.as.integer, text); break;
    case TAG_FLOAT: float_to_text(value.as.number, text); break;
    default:
      (void)fputs(value.tag == TAG_NIL ? "nil" : value.tag == TAG_TRUE ? "true" : "false", out);
      return;
  }
  (void)fputs(text, out);
}

static void print_operand(const FunctionInfo *info, const Bytecode *bytecode, uint32_t pc,
                          DecodedOperand operand, FILE *out) {
  (void)fputc(' ', out);
  switch (operand.kind) {
    case OPERAND_R: (void)fprintf(out, "r%d", operand.number); break;
    case OPERAND_K:
    case OPERAND_WK: bytecode_print_constant(bytecode->constants[operand.number], out); break;
    case OPERAND_U: {
      const char *name = info->upvalues[operand.number].name;
      (void)fprintf(out, "u%d(%s)", operand.number, name ? name : "?");
      break;
    }
    case OPERAND_WJ: (void)fprintf(out, "-> %u", pc + 1 + operand.number); break;
    default: (void)fprintf(out, "%d", operand.number); break;
  }
}

void bytecode_print_instruction(const FunctionInfo *info, const Bytecode *bytecode, uint32_t pc,
                                FILE *out) {
  Instruction instruction = bytecode->code[pc];
  const OpcodeInfo *row = &opcode_info[instruction.opcode];
  (void)fputs(row->name, out);
  for (int i = 0; i < 3; i++) {
    if (row->operands[i] == OPERAND__) continue;
    print_operand(info, bytecode, pc, instruction_operand(instruction, i), out);
  }
  if (instruction.flags && !operand_kind_is_either(row->operands[2])) {
    (void)fprintf(out, " flags=%d", instruction.flags);
  }
  (void)fputc('\n', out);
}

void bytecode_print(const FunctionInfo *info, const Bytecode *bytecode, FILE *out) {
  char name[LUA_IDSIZE] = "?";
  const String *chunk_name = info->script->chunk_name;
  if (chunk_name) chunk_short_name(chunk_name->bytes, chunk_name->length, name);
  flockfile(out);
  (void)fprintf(out, "function %s:%d: %d%s parameters, %d registers, %d upvalues\n", name,
                info->first_line, info->parameter_count, info->is_vararg ? "+" : "",
                bytecode->frame_size, info->upvalue_count);
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    (void)fprintf(out, "%4u  [%d] ", pc, bytecode->lines ? bytecode->lines[pc] : -1);
    bytecode_print_instruction(info, bytecode, pc, out);
  }
  funlockfile(out);
}
