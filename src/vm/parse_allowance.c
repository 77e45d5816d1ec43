#include "vm/parse_allowance.h"

#include "front/compile.h"
#include "heap/heap.h"

// Any parse may take this much. So a state at its limit can still call a function for the first
// time, such as the handler of that error, if there is room for the bytecode alone.
enum { FREE_BYTES = 128 << 10 };

static bool isolate_has_room(Allowance *allowance, size_t excess_bytes) {
  return heap_has_room(CONTAINER_OF(allowance, ParseAllowance, allowance)->isolate, excess_bytes);
}

Allowance *parse_allowance_for(Isolate *isolate, ParseAllowance *storage) {
  if (!heap_may_be_capped(isolate)) return NULL;
  *storage = (ParseAllowance){{.limit_bytes = FREE_BYTES, .may_exceed = isolate_has_room}, isolate};
  return &storage->allowance;
}

const Bytecode *parse_lazily(Isolate *isolate, FunctionInfo *info) {
  ParseAllowance storage;
  Allowance *allowance = parse_allowance_for(isolate, &storage);
  const Bytecode *bytecode = function_ensure_bytecode_within(info, allowance);
  if (allowance && !(heap_hold_owner(isolate, &info->script->owner) && heap_has_room(isolate, 0))) {
    return NULL;
  }
  return bytecode;
}
