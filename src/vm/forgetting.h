// Feedback is shared by the process, so a tenant or a phase with odd data makes code general for
// all who come after it. Machine code counts nothing, and cannot tell that the odd data has gone.
// So the VM finds out by trying: it *forgets* the function's feedback, and the function warms up
// again on whatever it meets now.
//
// Most general code is general for good, and forgetting it is wasted. Two rules bound the waste.
// Each time that a function is forgotten in vain, it *waits* twice as long for the next. And
// forgetting is paid for from a *credit*, which grows by a hundredth of the process's CPU time.
//
// model/candidates.h keeps the code that waits, and model/remnants.h what has been forgotten.
#pragma once

#include "jit/job.h"

// Makes code that has just been installed a candidate, if the job's feedback was general or the
// code replaces some that failed. The caller holds LOCK_SCRIPTS.
void forgetting_nominate(Code *code, const Job *job);

// Holds an inspection if one is due, which is at most ten times a second. Any thread may call this,
// with no lock held. It changes no isolate but for raising interrupts.
void forgetting_poll(void);

// Whether a later inspection might have something to do.
bool forgetting_has_work(void);

// Called after each compilation. Under --stress=forget some of these hold an inspection, and
// nothing else does.
void forgetting_stress(void);
