// Telling the host about the words of APOLUNE_OPTIONS that could not be read; see
// base/option_faults.h.
#pragma once

#include "api/index.h"

// Gives the warning, unless it has been given before or this state would drop it.
void api_warn_of_options_slowly(lua_State *L);
static inline void api_warn_of_options(lua_State *L) {
  if (UNLIKELY(LOAD_RELAXED(runtime.option_source.owes_warning))) api_warn_of_options_slowly(L);
}
