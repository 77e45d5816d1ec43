#include "cache/merge.h"

#include "base/memory.h"
#include "front/compile.h"
#include "model/constants.h"
#include "model/retirement.h"

static bool reserve(ScriptMerge *merge, uint32_t capacity) {
  merge->fillings = memory_allocate(MEMORY_SCRATCH, capacity * sizeof(Filling));
  merge->capacity = capacity;
  return merge->fillings != NULL;
}

// Makes new bytecode refer to the old script's infos and strings. No other thread has seen it yet,
// so it can be changed in place.
static bool repoint(Script *old, Bytecode *bytecode) {
  for (uint32_t i = 0; i < bytecode->child_count; i++) {
    bytecode->children[i] = old->functions[bytecode->children[i]->index];
  }
  Value *constants = (Value *)bytecode->constants;
  for (uint32_t i = 0; i < bytecode->constant_count; i++) {
    if (constants[i].tag != TAG_STRING) continue;
    const String *text = constants[i].as.string;
    constants[i].as.string = script_constant(old, i, text->bytes, text->length, text->hash);
    if (!constants[i].as.string) return false;
  }
  LocalVariable *locals = (LocalVariable *)bytecode->locals;
  for (uint32_t i = 0; i < bytecode->local_count; i++) {
    locals[i].name = script_name(old, locals[i].name, strlen(locals[i].name));
    if (!locals[i].name) return false;
  }
  return true;
}

bool merge_prepare(ScriptMerge *merge, Script *old, Script *made) {
  assert(old->function_count == made->function_count);
  for (uint32_t i = 0; i < made->function_count; i++) {
    FunctionInfo *donor = made->functions[i];
    if (!donor->bytecode || LOAD_RELAXED(old->functions[i]->bytecode)) continue;
    if (!merge->fillings && !reserve(merge, made->function_count - i)) return false;
    Bytecode *bytecode = donor->bytecode;
    donor->bytecode = donor->callable = NULL;
    merge->fillings[merge->count++] = (Filling){old->functions[i], bytecode};
    if (!repoint(old, bytecode)) return false;
  }
  return true;
}

bool merge_prepare_top_level(ScriptMerge *merge, Script *old, Allowance *allowance) {
  Bytecode *bytecode = reserve(merge, 1) ? function_compile(old->functions[0], allowance) : NULL;
  if (bytecode) merge->fillings[merge->count++] = (Filling){old->functions[0], bytecode};
  return bytecode != NULL;
}

bool merge_commit(ScriptMerge *merge) {
  bool has_filled = false;
  for (uint32_t i = 0; i < merge->count; i++) {
    has_filled |= function_adopt(merge->fillings[i].info, merge->fillings[i].bytecode);
  }
  merge->count = 0;
  merge_abandon(merge);
  return has_filled;
}

void merge_abandon(ScriptMerge *merge) {
  for (uint32_t i = 0; i < merge->count; i++) bytecode_destroy(merge->fillings[i].bytecode);
  memory_free(MEMORY_SCRATCH, merge->fillings, merge->capacity * sizeof(Filling));
  *merge = (ScriptMerge){0};
}

static bool owns(const Script *script, const String *string) {
  const Owner *owner = string_shared_prefix(string)->owner;
  return !owner || owner == &script->owner;
}

static bool refers_only_to(const Script *script, const Bytecode *bytecode) {
  bool holds = true;
  for (uint32_t i = 0; i < bytecode->child_count; i++) {
    const FunctionInfo *child = bytecode->children[i];
    holds &= child->script == script && script->functions[child->index] == child;
  }
  for (uint32_t i = 0; i < bytecode->constant_count; i++) {
    const Value *constant = &bytecode->constants[i];
    holds &= constant->tag != TAG_STRING || owns(script, constant->as.string);
  }
  for (uint32_t i = 0; !bytecode->borrows_code && i < bytecode->local_count; i++) {
    holds &= owns(script, string_of_bytes(bytecode->locals[i].name));
  }
  return holds;
}

bool merge_verify(const Script *script) {
  for (uint32_t i = 0; i < script->function_count; i++) {
    const Bytecode *bytecode = LOAD_ACQUIRE(script->functions[i]->bytecode);
    if (bytecode && !refers_only_to(script, bytecode)) return false;
  }
  return true;
}
