// The file from which `perf inject --jit` makes an ELF object for each piece of machine code, with
// its instructions, lines and unwind tables. The format is in tools/perf/Documentation/
// jitdump-specification.txt, in the sources of Linux.
#pragma once

#include "base/attributes.h"
#include "platform/code_outline.h"

// perf takes the unwind tables to lie just after the code, at a multiple of 8 bytes. So the code
// needs this much room there, or they would hide the start of its neighbour.
enum { JITDUMP_ROOM_BYTES = sizeof(uint64_t) + sizeof(UnwindTables) };

// A failure only leaves the code without a name.
void jitdump_add(const CodeOutline *outline);

// When the library is unloaded.
void jitdump_close(void);

// In the child of a fork(): starts a file of its own. perf knows that it has its parent's code.
void jitdump_continue_in_child(void);
