// Tells unwinders about the code space, so that a signal handler's backtrace can start in it.
//
// The one place where every unwinder looks without taking a lock is the dynamic loader's list of
// objects. So a *description* is a tiny shared object, made in memory, that claims a range of the
// window and holds one unwind rule for all of it. Once it is loaded only its first page stays
// mapped, and pieces come and go in the rest of its range.
//
// Nothing but such backtraces depends on this. Where an object cannot be loaded, they end at the
// compiled code.
#pragma once

#include "base/attributes.h"

// How to find the caller from any instruction of compiled code, in DWARF's terms.
typedef struct UnwindRule {
  uint16_t elf_machine;
  uint8_t return_address_column;
  uint8_t instructions[21];  // for a code factor of 1 and a data factor of -8; zeros do nothing
} UnwindRule;

enum { CODE_DESCRIPTION_LIMIT = 8 };

typedef struct CodeDescription {
  void *handle;
  char *range;
  size_t range_bytes;
} CodeDescription;

// Written only by the thread that has set `claim`.
typedef struct CodeDescriptions {
  uint32_t claim;    // atomic; while a thread is loading one, the fork depth plus one
  size_t end_bytes;  // atomic; the offset up to which the window has been dealt with
  int count;
  CodeDescription loaded[CODE_DESCRIPTION_LIMIT];
} CodeDescriptions;

// Keeps the descriptions well ahead of the pieces of the open code space. False if another thread
// is loading the first, so that no code should be asked for just now.
//
// This may wait for the loader's lock, which a host holds while its destructors close states and so
// wait for our threads. So it is for a thread that runs Lua, and that holds no lock of ours.
bool code_descriptions_extend(const UnwindRule *rule);

// No piece may be left.
void code_descriptions_unload(CodeDescriptions *descriptions);
