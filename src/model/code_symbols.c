#include "model/code_symbols.h"

#include "base/memory.h"
#include "model/runtime.h"
#include "platform/debugger_list.h"
#include "platform/symbol_file.h"

// The symbol file follows its entry, in one block.
void code_symbols_add(Code *code, const CodeOutline *outline) {
  size_t size_bytes = symbol_file_write(NULL, outline);
  DebuggerEntry *entry = memory_allocate(MEMORY_CODE, sizeof *entry + size_bytes);
  if (!entry) return;
  entry->symbol_file = (const char *)(entry + 1);
  entry->size_bytes = symbol_file_write(entry + 1, outline);
  code->symbols = entry;
  runtime_lock(LOCK_NATIVE_TOOLS);
  debugger_list_add(entry);
  runtime_unlock(LOCK_NATIVE_TOOLS);
}

void code_symbols_remove(Code *code) {
  DebuggerEntry *entry = code->symbols;
  runtime_lock(LOCK_NATIVE_TOOLS);
  debugger_list_remove(entry);
  runtime_unlock(LOCK_NATIVE_TOOLS);
  memory_free(MEMORY_CODE, entry, sizeof *entry + entry->size_bytes);
}
