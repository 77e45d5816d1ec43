// The address range that holds all machine code. It is part of the library's own image, so code
// reaches helpers with 32-bit calls, a link names a return address in 28 bits, and the library's
// static unwind table covers it: a C++ exception passes through with nothing registered.
//
// No page is ever writable and executable. To add code, the pages concerned are copied, changed,
// made executable and moved over the old ones in one step, so threads running in them do not
// notice. The pages are private, so fork() needs nothing.
#pragma once

// These are also read by the assembly file that reserves the range.
#define CODE_SPACE_BYTES (128 << 20)
#define CODE_PAGE_BYTES 4096
#define CODE_ROUTINES_BYTES 8192  // the routines come first
#define MACHINE_FRAME_BYTES 1288  // a MachineFrame; it leaves the stack aligned

#ifndef __ASSEMBLER__

#include "base/attributes.h"

// Each piece of code owns a whole number of these.
enum { CODE_UNIT_BYTES = 64 };

// NULL where there is no compiler for the processor.
char *code_space_start(void);

// Makes the whole range executable, for the profilers that watch mappings. False if that is
// refused.
bool code_space_open(void) MUST_CHECK;

// Returns the offset of `size_bytes` unused bytes past the routines, or 0.
uint32_t code_space_allocate(size_t size_bytes);

void code_space_free(uint32_t offset, size_t size_bytes);

// False if the system refuses memory, or executable memory.
bool code_space_write(uint32_t offset, const void *bytes, size_t size_bytes) MUST_CHECK;

#endif
