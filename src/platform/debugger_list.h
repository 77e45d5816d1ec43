// The list of symbol files that gdb reads from a process or its core file; see "JIT Compilation
// Interface" in gdb's manual. Each copy of this library has a list of its own, as does any other
// compiler in the process. The caller holds one lock, the same for all calls.
#pragma once

#include "platform/hints.h"

// Its layout is gdb's.
typedef struct DebuggerEntry {
  struct DebuggerEntry *next;
  struct DebuggerEntry *previous;
  const char *symbol_file;
  uint64_t size_bytes;
} DebuggerEntry;

// The caller sets the last two fields, and keeps the entry and the file until it has removed them.
void debugger_list_add(DebuggerEntry *entry);
void debugger_list_remove(DebuggerEntry *entry);
