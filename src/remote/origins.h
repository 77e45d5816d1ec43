// How a script and its functions are named to the compile server.
#pragma once

#include "jit/job.h"
#include "remote/protocol.h"

ScriptDigest script_digest(Script *script);

// One for each function of the job; NULL if its code is not to be offered to other clients.
Origin *origins_of(Arena *arena, const Job *job, const JobBindings *bindings);
