// Recording machine code in a training run, and giving it to later processes. Either holds the
// scripts concerned until the process ends. Without a JIT there is nothing to do.
#pragma once

#include "archive/archive.h"
#include "model/script.h"

struct Arena;
struct Job;
struct JobBindings;
struct Output;

#if APOLUNE_HAS_JIT

// Notes a module whose machine code is to be written at exit, for --archive-record-code.
void warm_record_module(const char *name, Script *script);

// Tells the archive which script one of its modules became. Those of its functions that have warm
// code will ask for it at their first call.
void warm_attach(Archive *archive, const char *name, Script *script);

// The ArchiveProvider's `find_code`.
bool warm_find_code(struct Arena *arena, FunctionInfo *info, int32_t loop_pc, struct Job *job,
                    struct JobBindings *bindings, struct Output *output);

#else

static inline void warm_record_module(const char *name, Script *script) {
  (void)name, (void)script;
}
static inline void warm_attach(Archive *archive, const char *name, Script *script) {
  (void)archive, (void)name, (void)script;
}

#endif
