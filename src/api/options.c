// The C API: the options of the process.
#include "api/options.h"

#include "api/auxiliary.h"
#include "apolune.h"

const char *apolune_setoption(const char *option) {
  switch (runtime_set_option(option)) {
    case OPTION_ACCEPTED: return NULL;
    case OPTION_UNKNOWN: return "unknown option";
    case OPTION_BAD_VALUE: return "bad value for this option";
    case OPTION_TOO_LATE: return "options must be set before the first state is made";
  }
  UNREACHABLE();
}

// A host with a state for each request would fill its log if every state gave it.
void api_warn_of_options_slowly(lua_State *L) {
  if (auxiliary_warning_route(L) == WARNINGS_ARE_DROPPED) return;
  if (EXCHANGE_RELAXED(runtime.option_source.owes_warning, false))
    lua_warning(L, runtime.option_source.faults.message, false);
}
