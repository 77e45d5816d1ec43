// An isolate's part in forgetting feedback: it gets clear of the remnants that it holds. See
// model/remnants.h.
#pragma once

#include "model/thread.h"

// Answers INTERRUPT_REMNANTS, at a safepoint. The machine code of any frame may be freed by this,
// so the caller must not have been called by machine code that it will return to other than through
// a frame's link. It neither throws nor moves a stack.
COLD void catch_up(lua_State *L);
