// What announcing code (model/variant.h) does besides counting: it stops for the hook when it has
// been called, where a line may start, and before it returns. A hook can change anything, even the
// registers of the frame, so the builder knows nothing afterwards.
//
// A C function's call and return are announced by the driver, through which such code calls it.
//
// In other variants these functions make no nodes.
#pragma once

#include "jit/builder/builder.h"

static inline bool announces_events(const Context *c) {
  return c->builder->job->variant == VARIANT_ANNOUNCING;
}

// `c` is the first instruction to run, and the frame is ready for it.
void announce_call(const Context *c, Node *argument_count);

// For an instruction that has been counted, and is about to be built. Returns whether it has had to
// be announced.
bool announce_line(const Context *c);

// For a return that has nothing left to close.
void announce_return(const Context *c);
