// The steps between a function being callable, retired and flushed; retirement.h explains them.
#include "model/retirement.h"

#include "base/counters.h"
#include "model/candidates.h"
#include "model/debugged_scripts.h"
#include "model/function_ids.h"
#include "model/runtime.h"

void function_revive_locked(FunctionInfo *info) {
  if (info->callable || !info->bytecode || function_is_trapped(info)) return;
  STORE_RELEASE(info->callable, info->bytecode);
  for (Variant variant = 0; variant < VARIANT_COUNT; variant++) {
    STORE_RELEASE(info->tiering.entries[variant], info->retirement.entries[variant]);
  }
  counter_increment(COUNTER_CACHE_REVIVED);
}

Bytecode *function_revive_slow(FunctionInfo *info) {
  if (!LOAD_RELAXED(info->bytecode)) return NULL;
  runtime_lock(LOCK_SCRIPTS);
  function_revive_locked(info);
  Bytecode *bytecode = info->bytecode;
  runtime_unlock(LOCK_SCRIPTS);
  return bytecode;
}

bool function_adopt(FunctionInfo *info, Bytecode *bytecode) {
  runtime_lock(LOCK_SCRIPTS);
  bool is_first = !info->bytecode;
  if (is_first) {
    ADD_RELAXED(info->script->owner.growth_bytes, (ptrdiff_t)bytecode_size_bytes(bytecode));
    STORE_RELEASE(info->bytecode, bytecode);
    STORE_RELEASE(info->callable, bytecode);
  }
  runtime_unlock(LOCK_SCRIPTS);
  if (!is_first) bytecode_destroy(bytecode);
  return is_first;
}

void function_drop_entry(FunctionInfo *info, Variant variant) {
  info->retirement.entries[variant] = 0;
  STORE_RELAXED(info->tiering.entries[variant], 0);
}

static void drop_entries(FunctionInfo *info) {
  for (Variant variant = 0; variant < VARIANT_COUNT; variant++) function_drop_entry(info, variant);
}

void function_install(Code *code) {
  FunctionInfo *info = code->info;
  assert(info->bytecode);
  function_revive_locked(info);
  if (runtime.debugging.scripts) code_withdraw_if_trapped(code);
  code->older = info->tiering.code;
  STORE_RELEASE(code->failure_count, 0);  // see exit_take()
  STORE_RELEASE(info->tiering.code, code);
  if (code->loop_pc == CODE_WHOLE_FUNCTION && !LOAD_RELAXED(code->is_stale) &&
      code_serves(code, code->variant)) {
    STORE_RELEASE(info->tiering.entries[code->variant], code->offset);
  }
}

void function_choose_entries(FunctionInfo *info) {
  for (Variant variant = 0; info->tiering.code && variant < VARIANT_COUNT; variant++) {
    const Code *code = info->tiering.code;
    while (code && (code->loop_pc != CODE_WHOLE_FUNCTION || !code_serves(code, variant)))
      code = code->older;
    uint32_t entry = code && !LOAD_RELAXED(code->is_stale) ? code->offset : 0;
    info->retirement.entries[variant] = entry;
    if (info->callable) STORE_RELEASE(info->tiering.entries[variant], entry);
  }
}

// The function counts as one whose code has been replaced, so that it will not take an archive's or
// a server's. It stays one that has been sampled, so that callers may inline it.
Code *function_take_code(FunctionInfo *info) {
  Code *newest = info->tiering.code;
  drop_entries(info);
  STORE_RELAXED(info->tiering.code, NULL);
  STORE_RELAXED(info->tiering.compiles, 1);
  STORE_RELAXED(info->tiering.hotness, 1);
  for (Code *code = newest; code; code = code->older) {
    STORE_RELAXED(code->is_stale, true);
    candidates_remove(code);
  }
  return newest;
}

void function_pin(FunctionInfo *info) {
  runtime_lock(LOCK_SCRIPTS);
  assert(info->bytecode);
  function_revive_locked(info);
  ADD_RELAXED(info->retirement.inliner_count, 1);
  runtime_unlock(LOCK_SCRIPTS);
  function_id_hold(info->id);
}

void function_retire(FunctionInfo *info) {
  Retirement *retirement = &info->retirement;
  retirement->was_inlined = LOAD_RELAXED(retirement->inliner_count) > 0;
  if (!info->callable) return;
  retirement->sweep_count = 0;
  for (Variant variant = 0; variant < VARIANT_COUNT; variant++) {
    retirement->entries[variant] = info->tiering.entries[variant];
    STORE_RELAXED(info->tiering.entries[variant], 0);
  }
  STORE_SEQ_CST(info->callable, NULL);
}

void function_flush(FunctionInfo *info) {
  assert(info->bytecode && !info->callable);
  if (info->tiering.code) counter_increment(COUNTER_CACHE_FLUSHED_CODE);
  code_free_all(info->tiering.code);
  drop_entries(info);
  STORE_RELAXED(info->tiering.code, NULL);
  STORE_RELAXED(info->tiering.hotness, 0);
  STORE_RELAXED(info->tiering.compiles, 0);
  // Machine code that had this function inlined may have made a frame of it at an exit, and been
  // freed since. No isolate has looked for such a frame yet, so the bytecode stays for another
  // round.
  if (info->retirement.was_inlined || info->script->is_binary) return;
  Bytecode *bytecode = info->bytecode;
  STORE_RELAXED(info->bytecode, NULL);
  ADD_RELAXED(info->script->owner.growth_bytes, -(ptrdiff_t)bytecode_size_bytes(bytecode));
  bytecode_destroy(bytecode);
  counter_increment(COUNTER_CACHE_FLUSHED);
}
