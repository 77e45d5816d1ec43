// One debugging session, from the client's `initialize` until it disconnects or goes.
//
// `initialized` follows the answer to `initialize` at once, and `launch` and `attach` are answered
// without waiting for `configurationDone`. So a client may send those and its breakpoints in any
// order. The program is held back until both have come.
#pragma once

#include "base/attributes.h"

// Returns the adapter's exit status.
int session_run(void);
