// What agent.c and session.c share. The caller of each function holds LOCK_DEBUGGER.
//
// A *session* lasts from a client's greeting until it has gone. Nothing of it is left afterwards.
#pragma once

#include "debugger/agent.h"
#include "debugger/endpoint.h"

typedef struct Agent {
  Service service;
  Endpoint endpoint;
  Debuggee *debuggees;  // the newest first
  uint32_t last_id;
  bool holds_program;  // new states wait for a client, as --debug-wait asks

  // The session's.
  bool is_greeted;
  bool is_started;
  bool has_lost_client;      // which session_settle() will see to
  bool stops_on_entry;       // the next isolate that opens
  bool flushes_output;       // atomic
  ErrorFilter error_filter;  // atomic, and ERRORS_NONE until the session has started
  ErrorFilter wanted_filter;
  Breakpoints breakpoints;
} Agent;

// Sends the packet if there is a session, and frees it.
void session_send(Agent *agent, Packet *packet);

// The same for one that has no fields.
void session_notify(Agent *agent, PacketKind kind, uint32_t serial, uint32_t isolate);

// The same for a PACKET_OPENED.
void session_introduce(Agent *agent, const Debuggee *debuggee);

// Ends the session if its client has been lost.
void session_settle(Agent *agent);

// Carries out all the requests that have arrived.
void session_receive(Agent *agent);

// Binds the breakpoints in a script. Returns whether isolates must arm themselves.
bool session_bind(Agent *agent, DebuggedScript *record);

// Has the isolate go on in this way, whether it is stopped or running.
void debuggee_order(Debuggee *debuggee, Stepping order);
