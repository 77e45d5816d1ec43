// A function is taken for `require` if it is called by that name, be that a global or a local copy.
#include "archiver/requirements.h"

#include "archiver/build.h"
#include "front/variable_names.h"

// Each is stored as a Requirement whose name is unset, and then the name with its zero byte.
static void add(ByteBuffer *requirements, Requirement requirement) {
  buffer_add(requirements, &(Requirement){requirement.kind, requirement.line}, sizeof requirement);
  buffer_add_text(requirements, requirement.name);
}

bool requirements_next(const ByteBuffer *requirements, size_t *position, Requirement *requirement) {
  if (*position == requirements->size_bytes) return false;
  memcpy(requirement, requirements->bytes + *position, sizeof *requirement);
  requirement->name = requirements->bytes + *position + sizeof *requirement;
  *position += sizeof *requirement + strlen(requirement->name) + 1;
  return true;
}

// One instruction of one function.
typedef struct Scan {
  const char *module;
  ByteBuffer *requirements;
  const FunctionInfo *info;
  const Bytecode *bytecode;
  uint32_t pc;
  bool is_always_reached;
} Scan;

static void note(const Scan *scan, RequirementKind kind, const char *name) {
  const int32_t *lines = scan->bytecode->lines;
  if (name) add(scan->requirements, (Requirement){kind, lines ? lines[scan->pc] : 0, name});
}

// ---- What a register holds, just before the instruction at `pc` ----

// For a register that was read from a field. `_G.name` is a global, and in a stripped chunk, where
// _ENV has no name, so may any field of an upvalue be.
static bool is_field_of_globals(const Scan *scan, uint32_t pc, int register_index) {
  while (pc--) {
    Instruction writer = scan->bytecode->code[pc];
    RegisterRange written = instruction_writes(writer);
    if (register_index < written.first || register_index >= written.end) continue;
    const char *table = NULL;
    if (writer.opcode == OP_GET_GLOBAL) {
      table = scan->info->upvalues[writer.b].name;
      if (!table) return true;
    } else if (writer.opcode == OP_GET_FIELD) {
      table = register_origin(scan->info, pc, operand_index(writer.b)).name;
    }
    return table && strcmp(table, "_G") == 0;
  }
  return false;
}

static bool is_variable(const Scan *scan, uint32_t pc, int register_index, const char *name) {
  VariableName origin = register_origin(scan->info, pc, register_index);
  if (!origin.kind || strcmp(origin.name, name) != 0) return false;
  if (strcmp(origin.kind, "field") == 0) return is_field_of_globals(scan, pc, register_index);
  return strcmp(origin.kind, "constant") != 0 && strcmp(origin.kind, "method") != 0;
}

// NULL unless it is a constant string.
static const char *constant_in(const Scan *scan, uint32_t pc, int register_index) {
  VariableName origin = register_origin(scan->info, pc, register_index);
  return origin.kind && strcmp(origin.kind, "constant") == 0 ? origin.name : NULL;
}

// The name of the variable or field that an operand was read from, or NULL.
static const char *name_in(const Scan *scan, uint32_t pc, uint16_t operand) {
  return register_origin(scan->info, pc, operand_index(operand)).name;
}

static bool is_word(const char *name, const char *word) { return name && strcmp(name, word) == 0; }

// For an instruction that indexes a table by a name or a register. NULL unless that is constant.
static const char *constant_key(const Scan *scan) {
  DecodedOperand key = instruction_key(scan->bytecode->code[scan->pc]);
  return key.kind == OPERAND_R ? constant_in(scan, scan->pc, key.number)
                               : scan->bytecode->constants[key.number].as.string->bytes;
}

// The register with the module's name if the instruction calls `require`, directly or by `pcall`.
// Otherwise 0.
static int name_register(const Scan *scan, uint32_t pc) {
  Instruction call = scan->bytecode->code[pc];
  if (call.opcode != OP_CALL && call.opcode != OP_TAIL_CALL) return 0;
  int callee = operand_index(call.a), end = instruction_reads(call).end;
  if (callee + 1 < end && is_variable(scan, pc, callee, "require")) return callee + 1;
  bool is_protected = callee + 2 < end && is_variable(scan, pc, callee, "pcall") &&
                      is_variable(scan, pc, callee + 1, "require");
  return is_protected ? callee + 2 : 0;
}

// ---- The instructions that matter ----

static void scan_call(const Scan *scan) {
  int name = name_register(scan, scan->pc);
  if (!name) return;
  bool is_protected = name > operand_index(scan->bytecode->code[scan->pc].a) + 1;
  RequirementKind kind = is_protected              ? REQUIRED_IF_THERE
                         : scan->is_always_reached ? REQUIRED_ALWAYS
                                                   : REQUIRED_SOMETIMES;
  note(scan, kind, constant_in(scan, scan->pc, name));
}

// "a.b." .. x names a module if it goes straight to `require`, or if this module is a part of "a".
static void scan_concatenation(const Scan *scan) {
  int first = operand_index(scan->bytecode->code[scan->pc].a);
  const char *prefix = constant_in(scan, scan->pc, first);
  size_t root_length = prefix ? strcspn(prefix, "./") : 0;
  if (!root_length || prefix[strlen(prefix) - 1] != '.') return;
  bool shares_root =
      strncmp(prefix, scan->module, root_length) == 0 && strcspn(scan->module, ".") == root_length;
  if (shares_root || (first && name_register(scan, scan->pc + 1) == first)) {
    note(scan, REQUIRED_BY_PREFIX, prefix);
  }
}

// Many libraries put one of their own parts in `package.loaded` when a function is called. That is
// not taken for supplying any module, or few bundles could be told what they lack.
static void scan_store(const Scan *scan) {
  const char *table = name_in(scan, scan->pc, scan->bytecode->code[scan->pc].a);
  bool is_preload = is_word(table, "preload");
  if (!is_preload && !is_word(table, "loaded")) return;
  const char *name = constant_key(scan);
  if (name) {
    note(scan, REQUIRED_NEVER, name);
  } else if (is_preload || !scan->info->first_line) {
    note(scan, REQUIRED_ELSEWHERE, "");
  }
}

static bool mentions_searchers(const Scan *scan) {
  Instruction instruction = scan->bytecode->code[scan->pc];
  if (instruction.opcode != OP_GET_FIELD && instruction.opcode != OP_SET_FIELD) return false;
  uint16_t table = instruction.opcode == OP_GET_FIELD ? instruction.b : instruction.a;
  return is_word(constant_key(scan), "searchers") &&
         is_word(name_in(scan, scan->pc, table), "package");
}

// A local that starts as a new function or as the result of a call is no copy of the global.
static bool defines_require(const Scan *scan) {
  Instruction instruction = scan->bytecode->code[scan->pc];
  switch (instruction.opcode) {
    case OP_SET_GLOBAL: return is_word(constant_key(scan), "require");
    case OP_SET_FIELD:
      return is_word(constant_key(scan), "require") &&
             is_word(name_in(scan, scan->pc, instruction.a), "_G");
    case OP_CLOSURE:
    case OP_CALL: return is_word(name_in(scan, scan->pc + 1, instruction.a), "require");
    default: return false;
  }
}

// ---- Functions ----

static bool has_constant(const Script *script, const char *text) {
  for (uint32_t i = 0; i < script->function_count; i++) {
    const Bytecode *bytecode = script->functions[i]->bytecode;
    for (uint32_t index = 0; index < bytecode->constant_count; index++) {
      Value constant = bytecode->constants[index];
      if (constant.tag == TAG_STRING && strcmp(constant.as.string->bytes, text) == 0) return true;
    }
  }
  return false;
}

// Tracing a register takes time in proportion to the function's length. So a script that is mostly
// data is not traced at all unless it has the word that would matter.
void requirements_scan(const Script *script, const char *module, ByteBuffer *requirements) {
  bool may_require = has_constant(script, "require"), may_provide = has_constant(script, "package");
  for (uint32_t i = 0; i < script->function_count; i++) {
    Scan scan = {module, requirements, script->functions[i], script->functions[i]->bytecode};
    // Whatever lies before this pc may be skipped.
    int64_t skipped_to = i == 0 ? 0 : INT64_MAX;
    for (; scan.pc < scan.bytecode->length; scan.pc++) {
      Instruction instruction = scan.bytecode->code[scan.pc];
      Opcode opcode = instruction.opcode;
      scan.is_always_reached = scan.pc >= skipped_to;
      if (may_require) (opcode == OP_CONCAT ? scan_concatenation : scan_call)(&scan);
      if (may_provide && (opcode == OP_SET_FIELD || opcode == OP_SET_TABLE)) scan_store(&scan);
      if ((may_provide && mentions_searchers(&scan)) || (may_require && defines_require(&scan))) {
        note(&scan, REQUIRED_ELSEWHERE, "");
      }
      if (opcode_is_return(opcode)) skipped_to = INT64_MAX;
      if (opcode_jumps(opcode))
        skipped_to = MAXIMUM(skipped_to, (int64_t)scan.pc + 1 + instruction.wide);
    }
  }
}
