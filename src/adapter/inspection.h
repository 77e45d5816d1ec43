// The requests that look inside a stopped thread, each of which is one exchange with the agent.
#pragma once

#include "adapter/client.h"

RequestHandler inspect_stack, inspect_scopes, inspect_variables, inspect_assign, inspect_evaluate,
    inspect_source;
