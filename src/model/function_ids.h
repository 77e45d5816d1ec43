// Gives each function info its callee id. A server can load more functions than 32 bits can number,
// so the ids go round, and pass over those that are still *held*. An id is held by its function,
// and by each piece of machine code that has that function inlined. Such code may outlive the
// function, and its guard must never pass for another.
//
// Feedback holds nothing. A stale id there, once it has come round, is only a wrong guess.
#pragma once

#include "model/callee_id.h"

// An id with one hold, for the caller. It is 0 out of memory. While no id is free it is
// TAG_CLOSURE, which no guard names.
CalleeId function_id_take(void);

// The id must be held already. Both of these do nothing for TAG_CLOSURE.
void function_id_hold(CalleeId id);
void function_id_release(CalleeId id);
