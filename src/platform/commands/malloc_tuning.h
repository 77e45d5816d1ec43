// Arranging malloc() to suit a command. A command owns its process and may do so; the library may
// not. All of this is only advice, which changes speed and size and nothing else.
#pragma once

#include <stddef.h>

// Has malloc() keep a few megabytes that have been freed. Left alone it gives back whatever exceeds
// twice the largest block that it has seen, and a program whose arrays come and go with each
// collection then takes a fault for every page of every array.
void malloc_tuning_keep_some_spare(void);

// Has the next few megabytes that malloc() hands out come in huge pages, where the kernel has them
// and the process has no limit on its address space or data. With an archive, page faults are much
// of what is left of starting a program.
void malloc_tuning_start_in_huge_pages(void);

// Limits the free memory that malloc() keeps at the end of each thread's heap.
void malloc_tuning_limit_spare(size_t size_bytes);

// Gives free memory back to the system now.
void malloc_tuning_trim(void);
