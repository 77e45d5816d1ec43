// An *outline* is what debuggers and profilers are told about one piece of machine code: its name,
// its place, and the line of source for each of its instructions. It is in no tool's format.
#pragma once

#include "platform/unwind_tables.h"

// The outermost function, which is scope 0, or one place at which a function has been inlined.
typedef struct OutlineScope {
  const char *name;
  const char *file;
  uint32_t caller;    // an earlier scope, unless this is the first
  int32_t call_line;  // in the caller
} OutlineScope;

// The code from `offset` up to the next run comes from one line.
typedef struct OutlineRun {
  uint32_t offset;
  uint32_t scope;
  int32_t line;  // 0 if it is not known
} OutlineRun;

typedef struct CodeOutline {
  const char *name;
  const char *code;  // where it runs
  uint32_t size_bytes;
  const UnwindRule *rule;
  const OutlineScope *scopes;
  const OutlineRun *runs;  // by rising offset, from 0
  uint32_t scope_count;
  uint32_t run_count;
} CodeOutline;
