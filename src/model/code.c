#include "model/code.h"

#include "base/memory.h"
#include "model/candidates.h"
#include "model/code_space.h"
#include "model/code_symbols.h"
#include "model/function_registry.h"

#define AS_ROW(name, consequence, description) {EXIT_##consequence, description},
static const struct {
  ExitConsequence consequence;
  const char *description;
} reasons[] = {EXIT_REASONS(AS_ROW)};
#undef AS_ROW

ExitConsequence exit_reason_consequence(ExitReason reason) { return reasons[reason].consequence; }

const char *exit_reason_description(ExitReason reason) { return reasons[reason].description; }

void code_free(Code *code) {
  candidates_remove(code);
  for (uint32_t i = 0; i < code->pinned_count; i++) function_registry_unpin(code->pinned[i]);
  interned_set_clear(&code->interned);
  code_release(code);
}

// The count leaves out the owner's, so the last to let go takes it below zero.
void code_release(Code *code) {
  if (SUBTRACT_ACQ_REL(code->hold_count, 1) != UINT32_MAX) return;
  if (code->symbols) code_symbols_remove(code);
  if (code->offset) code_space_free(code->offset, code->size_bytes);
  memory_free(MEMORY_CODE, code, code->metadata_bytes);
}

void code_free_all(Code *newest) {
  for (Code *code = newest, *older; code; code = older) {
    older = code->older;
    code_free(code);
  }
}
