// Bytecode keeps no record of where a temporary came from. It is worked out when a message needs
// it, by finding the one instruction that can have written the register.
#include "front/variable_names.h"

#include "model/runtime.h"

static const VariableName unknown = {0};

const char *local_variable_name(const Bytecode *bytecode, uint32_t pc, int register_index) {
  const LocalVariable *end = bytecode->locals + bytecode->local_count;
  for (const LocalVariable *local = bytecode->locals; local < end && local->start_pc <= pc;
       local++) {
    if (pc < local->end_pc && register_index-- == 0) return local->name;
  }
  return NULL;
}

enum { NO_WRITER = -1 };

// The last instruction before `pc` that writes the register, unless a jump can pass over it.
static int64_t find_writer(const Bytecode *bytecode, uint32_t pc, int register_index) {
  int64_t writer = (int64_t)pc - 1;
  for (; writer >= 0; writer--) {
    RegisterRange written = instruction_writes(bytecode->code[writer]);
    if (register_index >= written.first && register_index < written.end) break;
  }
  for (int64_t at = 0; at < writer; at++) {
    int64_t target = at + 1 + bytecode->code[at].wide;
    if (bytecode->code[at].opcode == OP_JUMP && target > writer && target <= pc) return NO_WRITER;
  }
  return writer;
}

// Where a value came from: a local variable, or an instruction other than a move. Both are NULL if
// that is not known.
typedef struct Source {
  const char *local;
  const Instruction *writer;
} Source;

static Source find_source(const Bytecode *bytecode, uint32_t pc, int register_index) {
  for (;;) {
    const char *local = local_variable_name(bytecode, pc, register_index);
    if (local) return (Source){.local = local};
    int64_t found = find_writer(bytecode, pc, register_index);
    if (found == NO_WRITER) return (Source){0};
    const Instruction *writer = &bytecode->code[found];
    if (operand_index(writer->a) != register_index) return (Source){0};
    if (writer->opcode != OP_MOVE || writer->b >= writer->a) return (Source){.writer = writer};
    pc = (uint32_t)found;
    register_index = operand_index(writer->b);
  }
}

static const char *upvalue_name(const FunctionInfo *info, int index) {
  const char *name = info->upvalues[index].name;
  return name ? name : "?";
}

static const char *string_constant(const Bytecode *bytecode, int index) {
  const Value *constant = &bytecode->constants[index];
  return constant->tag == TAG_STRING ? constant->as.string->bytes : NULL;
}

// What a message calls the key of an instruction that reads from a table.
static const char *key_name(const Bytecode *bytecode, const Instruction *read) {
  DecodedOperand key = instruction_key(*read);
  if (key.kind == OPERAND_N) return "integer index";
  if (key.kind == OPERAND_R) {
    const Instruction *load =
        find_source(bytecode, (uint32_t)(read - bytecode->code), key.number).writer;
    if (!load || load->opcode != OP_LOAD_CONSTANT) return "?";
    key.number = load->wide;
  }
  const char *name = string_constant(bytecode, key.number);
  return name ? name : "?";
}

// Whether the table of such an instruction is a variable called _ENV.
static bool reads_environment(const FunctionInfo *info, const Bytecode *bytecode,
                              const Instruction *read) {
  const char *name = NULL;
  if (read->opcode == OP_GET_GLOBAL) {
    name = upvalue_name(info, read->b);
  } else if (read->opcode != OP_GET_INDEX) {
    Source table = find_source(bytecode, (uint32_t)(read - bytecode->code), operand_index(read->b));
    bool is_upvalue = table.writer && table.writer->opcode == OP_GET_UPVALUE;
    name = is_upvalue ? upvalue_name(info, table.writer->b) : table.local;
  }
  return name && !strcmp(name, "_ENV");
}

VariableName register_origin(const FunctionInfo *info, uint32_t pc, int register_index) {
  const Bytecode *bytecode = LOAD_ACQUIRE(info->bytecode);
  Source source = find_source(bytecode, pc, register_index);
  if (source.local) return (VariableName){"local", source.local};
  const Instruction *writer = source.writer;
  if (!writer) return unknown;
  switch (writer->opcode) {
    case OP_GET_UPVALUE: return (VariableName){"upvalue", upvalue_name(info, writer->b)};
    case OP_LOAD_CONSTANT: {
      const char *text = string_constant(bytecode, writer->wide);
      return text ? (VariableName){"constant", text} : unknown;
    }
    case OP_GET_GLOBAL:
    case OP_GET_TABLE:
    case OP_GET_INDEX:
    case OP_GET_FIELD:
      return (VariableName){reads_environment(info, bytecode, writer) ? "global" : "field",
                            key_name(bytecode, writer)};
    case OP_GET_METHOD: return (VariableName){"method", key_name(bytecode, writer)};
    default: return unknown;
  }
}

VariableName callee_origin(const FunctionInfo *info, uint32_t pc) {
  Instruction instruction = LOAD_ACQUIRE(info->bytecode)->code[pc];
  if (instruction.opcode == OP_CALL || instruction.opcode == OP_TAIL_CALL) {
    return register_origin(info, pc, operand_index(instruction.a));
  }
  if (instruction.opcode == OP_ITERATE_CALL) return (VariableName){"for iterator", "for iterator"};
  Event event = instruction_event(instruction);
  if (event == EVENT_NONE) return unknown;
  return (VariableName){"metamethod", runtime.strings.events[event]->bytes + strlen("__")};
}
