// Parsing takes memory from the process, not from the isolate that asked for it. This holds it to
// the room that the isolate has under its memory limit, or under a cap in its host's allocator.
#pragma once

#include "base/allowance.h"
#include "model/isolate.h"

typedef struct ParseAllowance {
  Allowance allowance;
  Isolate *isolate;
} ParseAllowance;

// Fills in `storage` and returns its allowance; or NULL, if nothing caps the isolate.
Allowance *parse_allowance_for(Isolate *isolate, ParseAllowance *storage);

// function_ensure_bytecode() for this isolate, whose limit the new bytecode counts toward.
const struct Bytecode *parse_lazily(Isolate *isolate, struct FunctionInfo *info);
