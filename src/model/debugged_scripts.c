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

static bool suits_own_breakpoints(const Code *code) {
  if (!code->breakpoint_edition) return !function_is_trapped(code->info);
  return code->breakpoint_edition == code->info->script->debugged->edition;
}

// The code stays with its function, as any that has been replaced does, so it needs no remnant. The
// function then counts as recompiled, and will not take the same from an archive again.
void code_withdraw_if_trapped(Code *code) {
  FunctionInfo *info = code->info;
  if (suits_own_breakpoints(code) && !inlines_trapped_function(code)) return;
  if (!EXCHANGE_RELAXED(code->is_stale, true)) counter_increment(COUNTER_JIT_WITHDRAWN);
  COMPARE_EXCHANGE(info->tiering.compiles, 0, 1);
  uint32_t entry = info->callable ? info->tiering.entries[code->variant]
                                  : info->retirement.entries[code->variant];
  if (entry == code->offset) function_drop_entry(info, code->variant);
}

static void withdraw_from(const FunctionInfo *info) {
  for (Code *code = info->tiering.code; code; code = code->older) code_withdraw_if_trapped(code);
}

static void withdraw_from_script(const Script *script) {
  for (uint32_t i = 0; i < script->function_count; i++) withdraw_from(script->functions[i]);
}

static void withdraw_everywhere(void) {
  for (const DebuggedScript *record = debugging->scripts; record; record = record->next) {
    withdraw_from_script(record->script);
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

// ---- Lines ----

static const int32_t *lines_of(const DebuggedScript *record) {
  return (const int32_t *)(const void *)record->lines.bytes;
}

static size_t line_count(const DebuggedScript *record) {
  return record->lines.size_bytes / sizeof(int32_t);
}

static void fill_line_filter(DebuggedScript *record) {
  uint64_t words[LINE_FILTER_WORDS] = {0};
  for (size_t i = 0; i < line_count(record); i++) {
    words[line_filter_word(lines_of(record)[i])] |= line_filter_bit(lines_of(record)[i]);
  }
  for (size_t i = 0; i < LINE_FILTER_WORDS; i++) STORE_RELAXED(record->line_filter[i], words[i]);
}

bool debugged_script_set_lines(DebuggedScript *record, ByteBuffer *lines) {
  runtime_lock(LOCK_SCRIPTS);
  ByteBuffer old = record->lines;
  bool differ = old.size_bytes != lines->size_bytes ||
                (old.size_bytes && memcmp(old.bytes, lines->bytes, old.size_bytes) != 0);
  record->lines = *lines;
  if (differ) {
    record->edition++;
    fill_line_filter(record);
    withdraw_from_script(record->script);
  }
  runtime_unlock(LOCK_SCRIPTS);
  *lines = (ByteBuffer){0};
  byte_buffer_free(&old);
  return differ;
}

static bool has_breakpoint(const DebuggedScript *record, int32_t line) {
  if (!line_filter_has(record, line)) return false;
  for (size_t i = 0; i < line_count(record); i++) {
    if (lines_of(record)[i] == line) return true;
  }
  return false;
}

// The interpreter makes the jump after a test as a part of that test, so it never stops there.
uint32_t function_mark_breakpoints(const FunctionInfo *info, const Bytecode *bytecode,
                                   bool *marks) {
  runtime_lock(LOCK_SCRIPTS);
  const DebuggedScript *record = info->script->debugged;
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    marks[pc] = has_breakpoint(record, bytecode->lines[pc]) &&
                instruction_is_announced(bytecode->code, pc) &&
                !(pc && opcode_is_test(bytecode->code[pc - 1].opcode));
  }
  uint32_t edition = record->edition;
  runtime_unlock(LOCK_SCRIPTS);
  return edition;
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
  byte_buffer_free(&record->lines);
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
