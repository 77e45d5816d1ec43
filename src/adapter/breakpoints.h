// The breakpoints and error filters that the client has set. It may set them before there is a
// program, so they are kept here and given to each agent that we connect to.
//
// The client wants to know at once whether a breakpoint is good, and the program may load its file
// much later. So we compile the file ourselves for a first answer, and the agent corrects that.
#pragma once

#include "adapter/client.h"
#include "debugger/packets.h"

// For a new connection.
void breakpoints_send_all(void);

void breakpoints_note_bound(PacketReader *report);
void breakpoints_note_log(PacketReader *report);

RequestHandler breakpoints_set, breakpoints_set_error_filters;

// The `exceptionBreakpointFilters` of our capabilities.
json_t *breakpoints_error_filters(void);
