// Reads the bytecode of a function, and of those inside it, to see how they use an upvalue.
#include "share/upvalue_use.h"

#include "front/compile.h"

unsigned upvalue_use(FunctionInfo *info, int index) {
  const Bytecode *bytecode = function_ensure_bytecode(info);
  if (!bytecode) return UPVALUE_USE_UNKNOWN;
  unsigned use =
      upvalue_may_be_environment(&info->upvalues[index]) ? 0 : UPVALUE_IS_NOT_ENVIRONMENT;
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    Instruction instruction = bytecode->code[pc];
    if (instruction.opcode == OP_SET_UPVALUE && instruction.b == index) use |= UPVALUE_IS_ASSIGNED;
  }
  for (uint32_t i = 0; i < bytecode->child_count; i++) {
    FunctionInfo *child = bytecode->children[i];
    for (int each = 0; each < child->upvalue_count; each++) {
      const UpvalueInfo *source = &child->upvalues[each];
      if (!source->is_register && source->index == index) use |= upvalue_use(child, each);
    }
  }
  return use;
}
