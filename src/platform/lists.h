// BSD's macros for intrusive lists, of which we use TAILQ_* and STAILQ_*; see queue(7). They are
// not in POSIX, and musl lacks them.
#pragma once

#include <sys/queue.h>
