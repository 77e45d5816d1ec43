// The interpreter checks nothing about the instructions that it runs, so bytecode from outside is
// checked here once. The first pass takes each operand by itself, and notes where jumps land. The
// second looks at each instruction with its neighbours. The third is verify_stretches.c. Each
// returns NULL, or a few words that say what is wrong.
#include "front/verify.h"

typedef struct BytecodeVerifier {
  const FunctionInfo *info;
  const Bytecode *bytecode;
  bool *is_landing;    // by pc: reached other than from the instruction before
  bool closes;         // it captures a register or has a variable to close
  bool has_open_list;  // in the second pass: the instruction before has left one
} BytecodeVerifier;

static bool constant_fits(OperandKind kind, const Value *constant) {
  switch (kind) {
    case OPERAND_KS: return constant->tag == TAG_STRING && string_is_short(constant->as.string);
    case OPERAND_XS: return constant->tag == TAG_STRING;
    case OPERAND_KN: return tag_is_number(constant->tag);
    case OPERAND_KI: return constant->tag == TAG_INTEGER;
    default: return true;
  }
}

static bool is_in_dialect(Instruction instruction) {
  switch (instruction.opcode) {
    case OP_GET_VARARG:
    case OP_VARARG_UNPACK: return DIALECT_HAS_VARARG_TABLES;
    case OP_CHECK_UNDEFINED: return DIALECT_HAS_GLOBAL_DECLARATIONS;
    default: return true;
  }
}

static const char *check_operands(BytecodeVerifier *verifier, uint32_t pc) {
  const Bytecode *bytecode = verifier->bytecode;
  Instruction instruction = bytecode->code[pc];
  if (instruction.opcode >= OPCODE_COUNT || !is_in_dialect(instruction))
    return "unknown instruction";
  for (int position = 0; position < 3; position++) {
    OperandKind wanted = opcode_info[instruction.opcode].operands[position];
    if (wanted == OPERAND__) continue;
    DecodedOperand operand = instruction_operand(instruction, position);
    uint32_t number = (uint32_t)operand.number;
    switch (operand.kind) {
      case OPERAND_R: {
        // Returning nothing may name the register just past the frame.
        bool is_return = instruction.opcode == OP_RETURN || instruction.opcode == OP_RETURN_NONE;
        if (number >= (uint32_t)bytecode->frame_size + is_return) return "register out of range";
        break;
      }
      case OPERAND_K:
      case OPERAND_WK:
        if (number >= bytecode->constant_count) return "constant out of range";
        if (!constant_fits(wanted, &bytecode->constants[number])) {
          return "constant of the wrong type";
        }
        break;
      case OPERAND_U:
        if (number >= verifier->info->upvalue_count) return "upvalue out of range";
        break;
      case OPERAND_WJ:
        if (pc + 1 + number >= bytecode->length) return "jump to no instruction";
        verifier->is_landing[pc + 1 + number] = true;
        break;
      default: break;
    }
  }
  if (opcode_is_test(instruction.opcode) || opcode_flow(instruction.opcode) == FLOW_SKIP) {
    if (pc + 2 >= bytecode->length) return "code runs past its end";
    verifier->is_landing[pc + 2] = true;
  }
  return NULL;
}

// An open range is checked when it runs, as the stack grows to hold it.
static bool is_in_frame(const Bytecode *bytecode, RegisterRange range) {
  return range.is_open || range.end <= bytecode->frame_size;
}

// An open list must be taken by the very next instruction, since any other may move the top.
static const char *check_open_values(const BytecodeVerifier *verifier, uint32_t pc, bool is_taken) {
  const Instruction *at = &verifier->bytecode->code[pc];
  if (verifier->has_open_list != is_taken) return "unmatched list of values";
  if (!is_taken) return NULL;
  bool is_below = at->opcode == OP_RETURN ? at->a <= at[-1].a : at->a < at[-1].a;
  bool ends_tail_call = at->opcode == OP_RETURN && at->a == at[-1].a;
  if (at[-1].opcode == OP_TAIL_CALL && !ends_tail_call) return "tail call without its return";
  return is_below && !verifier->is_landing[pc] ? NULL : "unmatched list of values";
}

static bool is_at(const Bytecode *bytecode, int64_t pc, Opcode opcode, uint16_t a) {
  if (pc < 0 || pc >= bytecode->length) return false;
  return bytecode->code[pc].opcode == opcode && bytecode->code[pc].a == a;
}

// The instructions of a `for` lead to each other, and share their registers.
static bool is_whole_loop(const Bytecode *bytecode, int64_t pc) {
  const Instruction *code = bytecode->code;
  uint16_t a = code[pc].a;
  int64_t distance = code[pc].wide;
  int64_t target = pc + 1 + distance;
  switch (code[pc].opcode) {
    case OP_FOR_PREPARE:
      return is_at(bytecode, target - 1, OP_FOR_LOOP, a) && code[target - 1].wide == -distance &&
             distance > 0;
    case OP_FOR_LOOP:
      return is_at(bytecode, target - 1, OP_FOR_PREPARE, a) && code[target - 1].wide == -distance;
    case OP_ITERATE_PREPARE:
      return is_at(bytecode, target + 1, OP_ITERATE_LOOP, a) && distance >= 0 &&
             code[target + 1].wide == -distance - 2;
    case OP_ITERATE_CALL: return is_at(bytecode, pc + 1, OP_ITERATE_LOOP, a) && code[pc].c > 0;
    case OP_ITERATE_LOOP:
      return is_at(bytecode, pc - 1, OP_ITERATE_CALL, a) &&
             is_at(bytecode, target - 1, OP_ITERATE_PREPARE, a) &&
             code[target - 1].wide == -distance - 2;
    default: return true;
  }
}

static const char *check_instruction(BytecodeVerifier *verifier, uint32_t pc) {
  const Bytecode *bytecode = verifier->bytecode;
  Instruction instruction = bytecode->code[pc];
  RegisterRange reads = instruction_reads(instruction), results = instruction_results(instruction);
  if (instruction.opcode == OP_ITERATE_CALL) {
    results.end = MAXIMUM(results.end, results.first + GENERIC_FOR_CALL_COUNT);
  }
  if (!is_in_frame(bytecode, reads) || !is_in_frame(bytecode, results)) {
    return "register out of range";
  }
  if (!is_whole_loop(bytecode, pc)) return "broken loop";
  if (opcode_is_test(instruction.opcode) &&
      (bytecode->code[pc + 1].opcode != OP_JUMP || verifier->is_landing[pc + 1])) {
    return "test without its jump";
  }
  bool prepares = instruction.opcode == OP_VARARG_PREPARE;
  bool reads_extra_arguments =
      instruction.opcode == OP_VARARG || instruction.opcode == OP_GET_VARARG;
  if (prepares != (bytecode->is_vararg && pc == 0) ||
      (prepares && (instruction.a != bytecode->parameter_count || verifier->is_landing[pc])) ||
      (reads_extra_arguments &&
       (!bytecode->is_vararg || code_makes_vararg_table(bytecode->code)))) {
    return "code disagrees with the parameters";
  }
  switch (instruction.opcode) {
    case OP_CONCAT:
      if (instruction.b < 2) return "concatenation of too few values";
      break;
    case OP_SET_LIST:
      // More items than the code so far could have stored would make the table huge.
      if ((uint32_t)instruction.wide / UINT8_MAX > pc) return "list position out of range";
      break;
    case OP_VARARG_UNPACK:
      // An open list may grow the stack, and only what lies below it is kept alive meanwhile.
      if (results.is_open && instruction.b >= instruction.a) return "unmatched list of values";
      break;
    case OP_CHECK_UNDEFINED: {
      uint32_t number = (uint32_t)instruction.wide;
      if (number > bytecode->constant_count) return "constant out of range";
      if (number && bytecode->constants[number - 1].tag != TAG_STRING)
        return "constant of the wrong type";
      break;
    }
    case OP_CLOSURE:
      if ((uint32_t)instruction.wide >= bytecode->child_count) return "function out of range";
      break;
    case OP_RETURN_NONE:
    case OP_RETURN_ONE:
      if (bytecode->is_vararg) return "return disagrees with the parameters";
      if (verifier->closes) return "return leaves variables open";
      break;
    case OP_RETURN:
    case OP_TAIL_CALL:
      if (verifier->closes && !(instruction.flags & FLAG_CLOSES)) {
        return "return leaves variables open";
      }
      break;
    default: break;
  }
  const char *fault = check_open_values(verifier, pc, reads.is_open);
  verifier->has_open_list = results.is_open;
  return fault;
}

static const char *check_captures(BytecodeVerifier *verifier, const FunctionInfo *child) {
  for (int i = 0; i < child->upvalue_count; i++) {
    const UpvalueInfo *upvalue = &child->upvalues[i];
    int limit =
        upvalue->is_register ? verifier->bytecode->frame_size : verifier->info->upvalue_count;
    if (upvalue->index >= limit) return "upvalue out of range";
    verifier->closes |= upvalue->is_register;
  }
  return NULL;
}

// The debug library reads and writes the register of each active local.
static const char *check_locals(const Bytecode *bytecode) {
  uint32_t active_ends[UINT8_MAX];
  int active_count = 0;
  uint32_t previous_start = 0;
  for (uint32_t i = 0; i < bytecode->local_count; i++) {
    const LocalVariable *local = &bytecode->locals[i];
    if (local->start_pc < previous_start) return "local variables out of order";
    previous_start = local->start_pc;
    while (active_count && active_ends[active_count - 1] <= local->start_pc) active_count--;
    if (active_count == bytecode->frame_size) return "more local variables than registers";
    active_ends[active_count++] = local->end_pc;
  }
  return NULL;
}

const char *bytecode_verify(Arena *arena, const FunctionInfo *info, const Bytecode *bytecode) {
  uint32_t length = bytecode->length;
  if (length == 0 || length >= BYTECODE_LENGTH_LIMIT) return "code of impossible length";
  if (!opcode_is_return(bytecode->code[length - 1].opcode)) return "code runs past its end";
  if (bytecode->parameter_count > bytecode->frame_size) return "more parameters than registers";

  BytecodeVerifier verifier = {info, bytecode, ARENA_NEW(arena, bool, length), false, false};
  const char *fault = check_locals(bytecode);
  for (uint32_t i = 0; !fault && i < bytecode->child_count; i++) {
    fault = check_captures(&verifier, bytecode->children[i]);
  }
  for (uint32_t pc = 0; !fault && pc < length; pc++) {
    fault = check_operands(&verifier, pc);
    Opcode opcode = bytecode->code[pc].opcode;
    verifier.closes |= opcode == OP_MARK_TO_CLOSE || opcode == OP_ITERATE_PREPARE;
  }
  for (uint32_t pc = 0; !fault && pc < length; pc++) fault = check_instruction(&verifier, pc);
  return fault ? fault : bytecode_verify_stretches(arena, bytecode);
}
