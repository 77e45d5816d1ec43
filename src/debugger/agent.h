// The *agent* is the part of the debugger that lives in the program. It is there only with
// --debug-socket. It keeps the connection, the breakpoints and the list of isolates. It answers the
// requests that concern the process, and hands the others to the isolate that they are for, since
// only an isolate's own thread may look inside it. docs/internals/debugger.md has the design.
//
// A background thread reads the socket. While there is none, isolates do that at their safepoints
// and while they are stopped.
//
// Writer and readers: whoever holds LOCK_DEBUGGER. Each function here takes it.
// Lifetime: from the first state to the end of the process.
#pragma once

#include "debugger/breakpoints.h"

// The agent's record of an isolate.
typedef struct Debuggee {
  Traps traps;
  struct Debuggee *next;
  struct Debuggee **link;
  Isolate *isolate;
  uint32_t id;
  bool is_stopped;  // as far as the client knows
  bool must_arm;    // breakpoints have been bound since its last traps_arm()
  bool has_order;
  Stepping order;      // how the client wants it to go on
  ByteBuffer request;  // that waits for it, or empty
  int64_t next_look;   // at the socket, while there is no thread for that; the isolate's own
} Debuggee;

static inline Debuggee *debuggee_of(const Isolate *isolate) {
  return CONTAINER_OF(isolate->traps, Debuggee, traps);
}

// ---- For model/upper_layers.h ----

void agent_add_isolate(Isolate *isolate);
void agent_remove_isolate(Isolate *isolate);
void agent_add_script(Script *script);
void agent_poll(lua_State *L);
void agent_continue_in_child(void);

// ---- For an isolate that may stop ----

// Both are read without the lock.
ErrorFilter agent_error_filter(void);
bool agent_wants_output_flushed(void);

// As breakpoints_find(), but none is found before the client has said that it is ready.
Breakpoint *agent_find_breakpoint(const Script *script, int32_t line, size_t *cursor);

// Sends the packet if there is a client, and frees it.
void agent_send(Packet *packet);

// The same for a PACKET_STOPPED. From then on the isolate is to call agent_wait() until that
// returns false.
void agent_report_stop(Debuggee *debuggee, Packet *packet);

// Waits, for an isolate that is not reading. Either gives a request, which the caller frees; or
// returns false, and says how to go on.
bool agent_wait(Debuggee *debuggee, ByteBuffer *request, Stepping *order) MUST_CHECK;

// For the end of a time in which `traps.is_held`, and so polls have left its orders waiting.
void agent_recall(Debuggee *debuggee);
