// A *poll flag* is a descriptor that is readable exactly while the flag is raised, so that an event
// loop can wait for something that is not input. It is closed by exec(). Nothing here blocks, or is
// a cancellation point.
#pragma once

#include "platform/hints.h"

// It starts lowered. Returns -1, with errno set, if the system refuses.
int poll_flag_open(void);

void poll_flag_set(int descriptor, bool is_raised);
void poll_flag_close(int descriptor);

// The child of a fork() shares its parent's flag. This gives it a lowered one of its own under the
// same number. If it fails, the descriptor is closed.
bool poll_flag_renew(int descriptor) MUST_CHECK;
