// With an archive, page faults are much of what is left of starting a program. The command owns its
// process, so it may arrange malloc() to suit; the library may not.
#pragma once

// Has the next few megabytes that malloc() hands out come in huge pages, where the kernel has them
// and the process has no limit on its address space or data.
void start_memory_use_huge_pages(void);
