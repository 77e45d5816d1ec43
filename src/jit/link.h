// Puts compiled code into this process: resolves its symbols and writes it to the code space. It is
// the same whether the Output has just been compiled, or comes from an archive or a compile server.
#pragma once

#include "jit/job.h"
#include "jit/output.h"
#include "jit/target.h"
#include "model/helpers.h"

// The head of every piece of the code space.
typedef struct Veneers {
  Veneer routines[ROUTINE_COUNT];
  Veneer helpers[HELPER_COUNT];
} Veneers;

static inline Veneer veneer_to(void (*function)(void)) {
  Veneer veneer = host_target.veneer;
  veneer.address = (uintptr_t)function;
  return veneer;
}

// What all machine code is linked with. It must outlive that code.
typedef struct Machine {
  HelperTables tables;
  Veneers veneers;
} Machine;

// Code that no function refers to yet, or NULL out of memory. `output` is used up. The code space
// must be open.
Code *link_code(Output *output, const Job *job, const JobBindings *bindings,
                const Machine *machine);

// The same, but the caller writes the output's bytes at the code's offset.
Code *link_unwritten(Output *output, const Job *job, const JobBindings *bindings,
                     const Machine *machine);

// Like code_space_write(). When this returns true, any thread may be sent to those bytes.
bool link_write(uint32_t offset, const void *bytes, size_t size_bytes) MUST_CHECK;
