// The scripts that a debugger can know of, and their *trapped* functions: those with a breakpoint.
// Scripts are listed here only in a process that has --debug-socket.
//
// A trapped function stays retired (retirement.h) and is never flushed, so each of its calls takes
// the slow path and no other call tests anything. No machine code that has it inlined is entered,
// and of its own only that for a loop, compiled to exit wherever a line has a breakpoint.
// vm/traps.h says how its frames come to stop.
//
// Writer:   whoever holds LOCK_SCRIPTS, unless a field says otherwise.
// Lifetime: the list keeps nothing alive. A record is freed with its script.
#pragma once

#include "base/byte_buffer.h"
#include "model/code.h"
#include "model/script.h"

enum { LINE_FILTER_WORDS = 4 };

typedef struct DebuggedScript {
  struct DebuggedScript *next;
  struct DebuggedScript **link;
  Script *script;
  uint32_t id;       // from 1, in the order of loading
  ByteBuffer lines;  // those that have a breakpoint, as an array of int32_t
  uint32_t edition;  // how often they have changed
  // The same lines, each as a bit that others share. Atomic.
  uint64_t line_filter[LINE_FILTER_WORDS];
  ByteBuffer bindings;  // debugger/breakpoints.c's, under LOCK_DEBUGGER
  char path[];          // of its file, absolute and through no link; empty if it has none
} DebuggedScript;

// Gives a complete script its record. NULL out of memory.
DebuggedScript *debugged_scripts_add(Script *script, const char *path);

// For a script that is being destroyed.
void debugged_scripts_remove(DebuggedScript *record);

// The record after `previous`, or the first if that is NULL, with a count on its script for the
// caller. It gives up the count on `previous`. NULL after the last.
DebuggedScript *debugged_scripts_next(DebuggedScript *previous);

static inline size_t line_filter_word(int32_t line) {
  return (uint32_t)line / 64 % LINE_FILTER_WORDS;
}
static inline uint64_t line_filter_bit(int32_t line) { return 1ULL << (uint32_t)line % 64; }

// False proves that the line has no breakpoint.
static inline bool line_filter_has(const DebuggedScript *record, int32_t line) {
  return LOAD_RELAXED(record->line_filter[line_filter_word(line)]) & line_filter_bit(line);
}

static inline bool function_is_trapped(const FunctionInfo *info) {
  return LOAD_RELAXED(info->retirement.is_trapped);
}

// Takes over `lines`, and returns whether they differ from those that the script had. If so, frames
// may still return into machine code that was made for those, until their isolate calls
// traps_arm().
bool debugged_script_set_lines(DebuggedScript *record, ByteBuffer *lines);

// For compiling a loop of a trapped function. Sets the mark of each instruction at which the code
// must exit, and returns the edition of the breakpoints.
uint32_t function_mark_breakpoints(const FunctionInfo *info, const Bytecode *bytecode, bool *marks);

// For a function that has bytecode and is not trapped. Frames may still return into the machine
// code that this withdraws, until their isolate calls traps_arm(). False out of memory.
bool function_trap(FunctionInfo *info) MUST_CHECK;

// It can be compiled and inlined again, once it is hot.
void function_untrap(FunctionInfo *info);

// For code that is about to be installed, under LOCK_SCRIPTS. It may have been compiled before a
// function in it was trapped or its breakpoints changed, or by another process.
void code_withdraw_if_trapped(Code *code);
