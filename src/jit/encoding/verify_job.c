// The compiler trusts its job: that the bytecode is sound, and that every index is in range. A job
// that was decoded from bytes is checked here before the compiler, or job_fit.c, sees it.
#include "front/verify.h"
#include "jit/encoding/encoding.h"
#include "model/builtins.h"

// A job has only the lengths of its strings. The bytecode verifier asks no more than whether a
// string constant is short, so one of these stands for each.
static const String short_string = {.length = 0};
static const String long_string = {.length = SHORT_STRING_LENGTH + 1};

static const char *check_references(const Job *job, const JobFunction *function) {
  if (function->length > JOB_LENGTH_LIMIT) return "code of impossible length";
  for (size_t i = 0; function->probes && i < probe_table_length(function->length); i++) {
    if (function->probes[i] >= PROBE_LIMIT) return "probe out of range";
  }
  for (uint32_t i = 0; i < function->constant_count; i++) {
    const Value *constant = &function->constants[i];
    if (constant->tag != TAG_STRING) {
      if (tag_is_pointer(constant->tag)) return "impossible constant";
    } else if (constant->as.bits >= (uint64_t)job->strings.count) {
      return "string out of range";
    }
  }
  for (uint32_t i = 0; i < function->child_count; i++) {
    const JobChild *child = &function->children[i];
    if (child->function >= (uint32_t)job->functions.count) return "function out of range";
    if (child->upvalue_count > UINT8_MAX) return "upvalue out of range";
  }
  return NULL;
}

static FunctionInfo *info_of_child(Arena *arena, const JobChild *child) {
  UpvalueInfo *upvalues = ARENA_NEW(arena, UpvalueInfo, child->upvalue_count);
  for (int i = 0; i < child->upvalue_count; i++) {
    upvalues[i] = (UpvalueInfo){NULL, child->upvalues[i].is_register, child->upvalues[i].index};
  }
  FunctionInfo *info = ARENA_NEW(arena, FunctionInfo, 1);
  info->upvalues = upvalues;
  info->upvalue_count = (uint8_t)child->upvalue_count;
  return info;
}

static const char *check_bytecode(Arena *arena, const Job *job, const JobFunction *function) {
  Value *constants =
      arena_copy(arena, function->constants, function->constant_count * sizeof(Value));
  for (uint32_t i = 0; i < function->constant_count; i++) {
    if (constants[i].tag != TAG_STRING) continue;
    bool is_short = job->strings.items[constants[i].as.bits].length <= SHORT_STRING_LENGTH;
    constants[i].as.string = (String *)(is_short ? &short_string : &long_string);
  }
  FunctionInfo **children = ARENA_NEW(arena, FunctionInfo *, function->child_count);
  for (uint32_t i = 0; i < function->child_count; i++) {
    children[i] = info_of_child(arena, &function->children[i]);
  }
  LocalVariable *locals = ARENA_NEW(arena, LocalVariable, function->scope_count);
  for (uint32_t i = 0; i < function->scope_count; i++) {
    locals[i] = (LocalVariable){NULL, function->scopes[i].start_pc, function->scopes[i].end_pc};
  }
  Bytecode bytecode = {.code = function->code,
                       .constants = constants,
                       .children = children,
                       .locals = locals,
                       .length = function->length,
                       .constant_count = function->constant_count,
                       .child_count = function->child_count,
                       .local_count = function->scope_count,
                       .frame_size = function->frame_size,
                       .parameter_count = function->parameter_count,
                       .is_vararg = function->is_vararg};
  return bytecode_verify(arena, &(FunctionInfo){.upvalue_count = function->upvalue_count},
                         &bytecode);
}

static bool is_callee_id(const Job *job, CalleeId callee_id) {
  if (callee_id < CALLEE_FIRST_BUILTIN) return callee_id < TAG_COUNT;
  if (callee_id < CALLEE_FIRST_TYPED) return callee_id - CALLEE_FIRST_BUILTIN < BUILTIN_COUNT;
  if (callee_id < CALLEE_FIRST_FUNCTION) return signature_is_valid(callee_id_signature(callee_id));
  uint32_t index = callee_id - CALLEE_FIRST_FUNCTION;
  return index < (uint32_t)job->functions.count && job->functions.items[index]->code;
}

static const char *check_site(const Job *job, Opcode opcode, const JobSite *site) {
  if (opcode >= OPCODE_COUNT) return "unknown instruction";
  if (opcode_feedback(opcode) == FEEDBACK_CALL) {
    if (site->count > FEEDBACK_CALLEE_COUNT) return "too many callees";
    for (int i = 0; i < site->count; i++) {
      if (!is_callee_id(job, site->callees[i])) return "callee_id out of range";
    }
    return NULL;
  }
  if (opcode_feedback(opcode) == FEEDBACK_UPVALUE) {
    ContentId id = site->content;
    bool is_valid = id == CONTENT_NIL || content_is_integer(id) || is_callee_id(job, id);
    if (!is_valid) return "content id out of range";
  }
  if (site->count > FEEDBACK_SHAPE_COUNT) return "too many shapes";
  for (int i = 0; i < site->count; i++) {
    if (MAXIMUM(site->shapes[i], site->transitions[i]) >= job->shapes.count) {
      return "shape out of range";
    }
  }
  return NULL;
}

static const char *check_plans(const JobFunction *function, uint32_t pc) {
  const JobSite *site = &function->sites[pc];
  if ((uint32_t)site->first_plan + site->plan_count > function->plan_count)
    return "plan out of range";
  for (int i = 0; i < site->plan_count; i++) {
    const ForeignPlan *plan = &function->plans[site->first_plan + i];
    if (!plan_is_valid(plan, function->code[pc].opcode)) return "impossible plan";
  }
  return NULL;
}

static const char *check_shapes(const Job *job) {
  if (job->shapes.count <= JOB_EMPTY_SHAPE || job->shapes.items[JOB_EMPTY_SHAPE].count) {
    return "no empty shape";
  }
  for (int i = 0; i < job->shapes.count; i++) {
    const JobShape *shape = &job->shapes.items[i];
    if (shape->count > SHAPE_KEY_LIMIT) return "shape with too many keys";
    for (uint32_t key = 0; key < shape->count; key++) {
      if (shape->keys[key] >= (uint32_t)job->strings.count) return "string out of range";
    }
  }
  return NULL;
}

// Whether a jump leads back to `header`.
static bool is_loop_header(const JobFunction *function, int32_t header) {
  for (int64_t pc = header; pc >= 0 && pc < function->length; pc++) {
    Instruction instruction = function->code[pc];
    if (opcode_jumps(instruction.opcode) && pc + 1 + instruction.wide == header) return true;
  }
  return false;
}

const char *job_verify_indexes(const Job *job) {
  if (!job->functions.count || !job->functions.items[0]->code) return "no function to compile";
  if (job->strings.count < JOB_KNOWN_STRING_COUNT) return "too few strings";
  if ((unsigned)job->variant >= VARIANT_COUNT) return "unknown variant";
  if (job->variant == VARIANT_ANNOUNCING &&
      (uint32_t)job->line_starts.count != job->functions.items[0]->length) {
    return "wrong number of line starts";
  }
  if ((unsigned)job->trust >= TRUST_COUNT) return "unknown trust";
  const char *fault = check_shapes(job);
  for (int i = 0; !fault && i < job->functions.count; i++) {
    const JobFunction *function = job->functions.items[i];
    if (function->code) fault = check_references(job, function);
    for (uint32_t pc = 0; !fault && function->code && pc < function->length; pc++) {
      fault = check_site(job, function->code[pc].opcode, &function->sites[pc]);
      if (!fault) fault = check_plans(function, pc);
      if (!fault && function->metamethod_sites) {
        fault = check_site(job, OP_CALL, &function->metamethod_sites[pc]);
      }
    }
  }
  return fault;
}

const char *job_verify_bytecode(Arena *arena, const Job *job) {
  const char *fault = NULL;
  for (int i = 0; !fault && i < job->functions.count; i++) {
    const JobFunction *function = job->functions.items[i];
    if (function->code) fault = check_bytecode(arena, job, function);
  }
  if (fault || job->loop_pc == CODE_WHOLE_FUNCTION) return fault;
  return is_loop_header(job->functions.items[0], job->loop_pc) ? NULL : "entry at no loop";
}
