// The code that is on offer for each script: for each function and loop, the last job that any
// client said was of it, with what the server compiled from that job. All of it lives in the code
// cache, under keys that the server derives.
//
// A client can file a job under any script whose digest it knows, but it cannot choose the code,
// and another client takes that code only if the job is of its own bytecode.
#pragma once

#include "remote/offer_format.h"
#include "server/code_cache.h"

// `offer` is as the protocol has it, with at least one origin and a job that has been verified.
void catalogue_file(CodeCache *cache, const uint8_t *offer, size_t size_bytes);

// Writes the body of an OFFERS message, and returns its size. It leaves out any offer that would be
// too long alone.
size_t catalogue_answer(CodeCache *cache, const Inquiry *inquiry, uint8_t *body,
                        size_t limit_bytes);
