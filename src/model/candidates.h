// A *candidate* is machine code that was compiled from general feedback, and so might be better if
// that were forgotten (vm/forgetting.h). The candidates form a ring, which a *hand* goes round.
//
// The ring is guarded by LOCK_FUNCTIONS. It keeps nothing alive: code leaves it when it is freed.
#pragma once

#include "model/code.h"

// The code's `candidacy` is filled in but for its links. The hand will reach it last.
void candidates_add(Code *code);

// Does nothing for code that is no candidate.
void candidates_remove(Code *code);

// Moves the hand to the next candidate that is due in `era`, and leaves it there. Returns its
// function, with a count on the script for the caller. Each candidate that it looks at takes one
// from `*looks_left`, and it returns NULL when none are left.
struct FunctionInfo *candidates_find_due(Era era, int *looks_left);
