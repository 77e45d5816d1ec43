// When unused bytecode and machine code are flushed.
//
// After each full collection an isolate *reviews* the scripts that it holds: it begins a review of
// each, revives every function that has a frame in any of its threads, and ends the reviews. A
// script's *round* is over when all its holders have done so. Every few rounds a *sweep* flushes
// the functions that have stayed retired, and retires the rest. A holder that does not review, such
// as an idle isolate, a compile job or a load, stops the rounds, and so pins the script's code.
#pragma once

#include "model/script.h"

// Each does nothing for an owner that is not a script.
void ageing_begin_review(Owner *owner, OwnerReview *review);
void ageing_end_review(Owner *owner, OwnerReview *review);

// Before an isolate gives up its count.
void ageing_withdraw(Owner *owner, const OwnerReview *review);

// Makes every script flush all that has no frame at the end of its next round, whatever its age,
// and makes the cache let go.
void ageing_request_flush(void);
