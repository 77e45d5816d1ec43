// One compilation from end to end: describe the job, compile, link and publish.
#pragma once

#include "base/byte_buffer.h"
#include "jit/job.h"
#include "jit/output.h"

// For a thread that runs Lua and holds no lock, before it asks for any machine code. False if it
// should not ask just now, which can be only while the process has none.
bool install_prepare(void);

// The caller holds the script, and is the only one compiling this function. False if trying again
// is useless: the function is too large, or this process may have no machine code. A compile
// server is asked only if the thread `may_wait` for it.
bool install_compiled(FunctionInfo *info, int32_t loop_pc, bool may_wait);

// Waits for the code that a compile server offers for the scripts loaded lately, and installs it.
void install_offers(void);

// Linked code that waits to be written. A write costs three system calls and a flush of every
// processor's page translations, so neighbours share one. All zeros is empty.
typedef struct OfferBatch {
  Code *newest;  // chained by `older`
  uint32_t offset;
  ByteBuffer bytes;  // for the code space from there on
} OfferBatch;

// For src/remote, which holds the scripts until it has ended the batch. Only a job that fits may be
// added.
bool install_wants_offer(const FunctionInfo *info, int32_t loop_pc);
void install_add_offer(OfferBatch *batch, const Job *job, const JobBindings *bindings,
                       Output *output);
void install_end_batch(OfferBatch *batch);
