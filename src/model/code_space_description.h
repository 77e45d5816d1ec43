// Tells unwinders about the code space, so that a signal handler's backtrace can start in it. Each
// *description* (see platform/code_description.h) covers one range of the window, in which pieces
// then come and go. This file decides which ranges are described, when, and by which thread.
//
// Nothing but such backtraces depends on this. Where a description cannot be loaded, they end at
// the compiled code.
#pragma once

#include "base/attributes.h"
#include "platform/code_description.h"

enum { CODE_DESCRIPTION_LIMIT = 8 };

// Written only by the thread that has set `is_claimed`.
typedef struct CodeDescriptions {
  bool is_claimed;   // atomic; a thread is loading one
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
