// Walks a script for the atoms and shapes that it keeps alive. The lock keeps its bytecode and its
// machine code from being freed meanwhile.
#include "model/inheritance.h"

#include "model/code.h"
#include "model/runtime.h"

bool inherit_atoms(InternedSet *heir, const Script *script) {
  runtime_lock(LOCK_SCRIPTS);
  bool has_all = interned_set_add_all(heir, &script->atoms);
  runtime_unlock(LOCK_SCRIPTS);
  return has_all;
}

bool inherit_shape_ids(InternedSet *heir, const uint16_t *ids, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!interned_set_add(heir, interned_handle(INTERNED_SHAPE, ids[i]))) return false;
  }
  return true;
}

bool inherit_from_sites(InternedSet *heir, const Bytecode *bytecode, uint32_t first, uint32_t end) {
  for (uint32_t pc = first; pc < end; pc++) {
    uint16_t ids[FEEDBACK_NAMED_SHAPE_LIMIT];
    if (!inherit_shape_ids(heir, ids, bytecode_named_shapes(bytecode, pc, ids))) return false;
  }
  return true;
}

bool inherit_from_code(InternedSet *heir, const Code *newest) {
  for (const Code *code = newest; code; code = code->older) {
    if (!interned_set_add_all(heir, &code->interned)) return false;
  }
  return true;
}

static bool inherit_from_function(InternedSet *heir, const FunctionInfo *info) {
  if (!inherit_from_code(heir, info->tiering.code)) return false;
  return !info->bytecode || inherit_from_sites(heir, info->bytecode, 0, info->bytecode->length);
}

bool inherit_shapes(InternedSet *heir, const Script *script) {
  bool has_all = true;
  runtime_lock(LOCK_SCRIPTS);
  for (uint32_t i = 0; has_all && i < script->function_count; i++) {
    has_all = inherit_from_function(heir, script->functions[i]);
  }
  runtime_unlock(LOCK_SCRIPTS);
  return has_all;
}
