// How much of the machine this process has.
#pragma once

#include <stddef.h>

// The cores on which it may run, which can be fewer than the machine has. At least 1.
size_t resources_core_count(void);

// Its memory that is in RAM now, or 0 if the system does not say.
size_t resources_resident_bytes(void);
