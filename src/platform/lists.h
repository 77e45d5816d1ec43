// BSD's macros for intrusive lists, of which we use TAILQ_* and STAILQ_*; see queue(7). They are
// not in POSIX. glibc has the header, and Alpine has it in the package bsd-compat-headers.
#pragma once

#include <sys/queue.h>
