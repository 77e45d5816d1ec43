#include "model/debugged_scripts.h"

#include "base/counters.h"
#include "model/retirement.h"
#include "model/runtime.h"

static Debugging *const debugging = &runtime.debugging;

// ---- Trapped functions. Machine code names what it has inlined by ids, so those are listed. ----

static CalleeId *trapped_ids(void) { return (CalleeId *)(void *)debugging->trapped_ids.bytes; }
static size_t trapped_count(void) { return debugging->trapped_ids.size_bytes / sizeof(CalleeId); }

static bool inlines_trapped_function(const Code *code) {
  for (size_t i = 0; i < trapped_count(); i++) {
    for (uint32_t k = 0; k < code->pinned_count; k++) {
      if (code->pinned[k] == trapped_ids()[i]) return true;
    }
  }
  return false;
}

// The code stays with its function, as any that has been replaced does, so it needs no remnant. The
// function then counts as recompiled, and will not take the same from an archive again.
void code_withdraw_if_trapped(Code *code) {
  FunctionInfo *info = code->info;
  if (!function_is_trapped(info) && !inlines_trapped_function(code)) return;
  if (!EXCHANGE_RELAXED(code->is_stale, true)) counter_increment(COUNTER_JIT_WITHDRAWN);
  COMPARE_EXCHANGE(info->tiering.compiles, 0, 1);
  uint32_t entry = info->callable ? info->tiering.entries[code->variant]
                                  : info->retirement.entries[code->variant];
  if (entry == code->offset) function_drop_entry(info, code->variant);
}

static void withdraw_from(const FunctionInfo *info) {
  for (Code *code = info->tiering.code; code; code = code->older) code_withdraw_if_trapped(code);
}

static void withdraw_everywhere(void) {
  for (const DebuggedScript *record = debugging->scripts; record; record = record->next) {
    const Script *script = record->script;
    for (uint32_t i = 0; i < script->function_count; i++) withdraw_from(script->functions[i]);
  }
}

bool function_trap(FunctionInfo *info) {
  runtime_lock(LOCK_SCRIPTS);
  assert(info->bytecode && !function_is_trapped(info));
  bool is_listed = byte_buffer_append(&debugging->trapped_ids, &info->id, sizeof info->id);
  if (is_listed) {
    STORE_RELAXED(info->retirement.is_trapped, true);
    function_retire(info);
    withdraw_from(info);
    if (LOAD_RELAXED(info->retirement.inliner_count)) withdraw_everywhere();
  }
  runtime_unlock(LOCK_SCRIPTS);
  return is_listed;
}

static void unlist(FunctionInfo *info) {
  CalleeId *id = trapped_ids();
  while (*id != info->id) id++;
  *id = trapped_ids()[trapped_count() - 1];
  debugging->trapped_ids.size_bytes -= sizeof *id;
  STORE_RELAXED(info->retirement.is_trapped, false);
}

// Isolates have reviewed the script meanwhile without reviving it, so it must not stay retired.
void function_untrap(FunctionInfo *info) {
  runtime_lock(LOCK_SCRIPTS);
  unlist(info);
  function_revive_locked(info);
  runtime_unlock(LOCK_SCRIPTS);
}

// ---- The list ----

static size_t record_size_bytes(const char *path) {
  return sizeof(DebuggedScript) + strlen(path) + 1;
}

DebuggedScript *debugged_scripts_add(Script *script, const char *path) {
  DebuggedScript *record = memory_allocate(MEMORY_SCRIPTS, record_size_bytes(path));
  if (!record) return NULL;
  memcpy(record->path, path, strlen(path) + 1);
  record->script = script;
  runtime_lock(LOCK_SCRIPTS);
  record->id = ++debugging->script_count;
  record->link = &debugging->scripts;
  record->next = debugging->scripts;
  if (record->next) record->next->link = &record->next;
  debugging->scripts = record;
  STORE_RELEASE(script->debugged, record);
  runtime_unlock(LOCK_SCRIPTS);
  return record;
}

void debugged_scripts_remove(DebuggedScript *record) {
  runtime_lock(LOCK_SCRIPTS);
  *record->link = record->next;
  if (record->next) record->next->link = record->link;
  for (uint32_t i = 0; i < record->script->function_count; i++) {
    if (function_is_trapped(record->script->functions[i])) unlist(record->script->functions[i]);
  }
  runtime_unlock(LOCK_SCRIPTS);
  byte_buffer_free(&record->bindings);
  memory_free(MEMORY_SCRIPTS, record, record_size_bytes(record->path));
}

DebuggedScript *debugged_scripts_next(DebuggedScript *previous) {
  runtime_lock(LOCK_SCRIPTS);
  DebuggedScript *record = previous ? previous->next : debugging->scripts;
  while (record && !owner_try_retain(&record->script->owner)) record = record->next;
  runtime_unlock(LOCK_SCRIPTS);
  if (previous) owner_release(&previous->script->owner);
  return record;
}
