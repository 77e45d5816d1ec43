// Gets machine code for a hot function and installs it, which has four steps: describe the function
// in a job, compile the job, link the output into the code space, and publish the code so that
// every isolate starts to use it.
//
// The output may instead come from a startup archive or from a compile server. A server also sends
// *offers*: code that it compiled for other processes, for scripts that this one has just loaded.
#pragma once

#include "base/byte_buffer.h"
#include "jit/job.h"
#include "jit/output.h"

// Tells the system's unwinders about the code space, which the compile thread must not do; see
// docs/internals/code-space.md. A thread that runs Lua calls this, holding no lock, before it asks
// for any machine code. False means that it should not ask yet, and is possible only while the
// process has no machine code.
bool install_prepare(void);

typedef struct CompileRequest {
  FunctionInfo *info;
  int32_t loop_pc;  // or CODE_WHOLE_FUNCTION
  Variant variant;
  size_t room_bytes;  // for the compiler's scratch memory
} CompileRequest;

// For the next three, the caller holds the script and is the only one compiling this function.

// False if the function has already proved too large for about that much room, or for the variant.
bool install_is_worth_trying(CompileRequest request);

// False if trying again is useless: the function is too large, or this process may have no machine
// code. A compile server is asked only if the thread `may_wait` for it.
bool install_compiled(CompileRequest request, bool may_wait);

// For a request that will not be served. It sees to it that a function which stays hot asks again.
void install_drop(CompileRequest request);

// Waits for the code that a compile server offers for the scripts loaded lately, and installs it.
void install_offers(void);

// Offers that are linked but not yet in the code space. A write there costs three system calls and
// a flush of every processor's page translations, so adjacent offers share one. All zeros is empty.
typedef struct OfferBatch {
  Code *newest;  // chained by `older`
  uint32_t offset;
  ByteBuffer bytes;  // for the code space from there on
} OfferBatch;

// For src/remote, which holds the scripts until it has ended the batch. An offer is wanted only as
// a function's first code, and may be added only if its job fits the function; see jit/job_fit.h.
bool install_wants_offer(const FunctionInfo *info, int32_t loop_pc);
void install_add_offer(OfferBatch *batch, const Job *job, const JobBindings *bindings,
                       Output *output);
void install_end_batch(OfferBatch *batch);
