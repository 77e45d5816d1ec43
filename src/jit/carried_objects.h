// An object is *carried* if it reaches a phi: it is one of several that a variable may hold where
// paths meet, or it goes round a loop. Sinking cannot remove such an object, so this pass comes
// first, and makes the phis carry its fields instead. At the start of each phi's block it puts a
// new object that is made from those fields. Nothing then needs either object but exits, and
// sinking removes both.
//
// The phis and the allocations that lead to one another are a *web*, which is treated all or not at
// all. Its objects must have the same fields, and never be read, since the builder has answered
// those reads (builder/carried_facts.h). And a copy can stand for an object only if that is never
// wanted again, or the program would see two where it had one.
//
// What a loop has carried is often wanted after it. So the builder gives it a RENEW on each way
// out, which becomes the one allocation that is really made. If the web stays as it is, a RENEW
// gives its operand.
#pragma once

#include "jit/dominators.h"

// `graph` must have been simplified, and is so afterwards. No RENEW is left in it.
void carry_fields_instead(Graph *graph, Dominators dominators);
