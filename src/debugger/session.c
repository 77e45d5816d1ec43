// Carries out the client's requests, or hands them to the isolate that they are for.
#include "debugger/agent_state.h"

// ---- Sending ----

// The session cannot end here, because the caller may be going through the breakpoints.
void session_send(Agent *agent, Packet *packet) {
  if (agent->is_greeted && !agent->has_lost_client) {
    agent->has_lost_client = !endpoint_send(&agent->endpoint, packet);
  } else {
    byte_buffer_free(&packet->bytes);
  }
}

void session_notify(Agent *agent, PacketKind kind, uint32_t serial, uint32_t isolate) {
  Packet packet = packet_begin(kind, serial, isolate);
  session_send(agent, &packet);
}

void session_introduce(Agent *agent, const Debuggee *debuggee) {
  Packet opened = packet_begin(PACKET_OPENED, 0, debuggee->id);
  packet_add_number(&opened, !runtime.options.no_threads);
  session_send(agent, &opened);
}

static void refuse(Agent *agent, const PacketReader *request, const char *reason) {
  Packet failure = packet_begin(PACKET_FAILURE, request->header.serial, request->header.isolate);
  packet_add_text(&failure, reason);
  session_send(agent, &failure);
}

// ---- Breakpoints ----

static void report_binding(const Breakpoint *breakpoint) {
  Packet bound = packet_begin(PACKET_BOUND, 0, 0);
  packet_add_number(&bound, breakpoint->id);
  packet_add_number(&bound, (uint32_t)breakpoint->reported_line);
  session_send(runtime.debugging.agent, &bound);
}

bool session_bind(Agent *agent, DebuggedScript *record) {
  return breakpoints_bind(&agent->breakpoints, record, report_binding);
}

static void bind_everywhere(Agent *agent) {
  bool must_arm = false;
  for (DebuggedScript *record = NULL; (record = debugged_scripts_next(record));) {
    must_arm |= session_bind(agent, record);
  }
  for (Debuggee *each = agent->debuggees; must_arm && each; each = each->next) {
    each->must_arm = true;
    isolate_interrupt(each->isolate, INTERRUPT_DEBUGGER);
  }
}

// ---- The session's life ----

void debuggee_order(Debuggee *debuggee, Stepping order) {
  debuggee->order = order;
  debuggee->has_order = true;
  debuggee->is_stopped = false;
  byte_buffer_free(&debuggee->request);
  isolate_interrupt(debuggee->isolate, INTERRUPT_DEBUGGER);
}

void session_settle(Agent *agent) {
  if (!agent->has_lost_client) return;
  agent->has_lost_client = false;
  endpoint_drop_client(&agent->endpoint);
  if (!agent->is_greeted) return;
  agent->is_greeted = agent->is_started = agent->stops_on_entry = agent->holds_program = false;
  agent->wanted_filter = ERRORS_NONE;
  STORE_RELAXED(agent->error_filter, ERRORS_NONE);
  breakpoints_remove_all(&agent->breakpoints);
  bind_everywhere(agent);
  for (Debuggee *each = agent->debuggees; each; each = each->next) {
    debuggee_order(each, STEPPING_NONE);
  }
  service_report_progress(&agent->service);
}

static bool greet(Agent *agent, PacketReader *request) {
  if (packet_read_number(request) != PACKETS_VERSION) return false;
  agent->is_greeted = true;
  for (const Debuggee *each = agent->debuggees; each; each = each->next) {
    session_introduce(agent, each);
  }
  session_notify(agent, PACKET_REPLY, request->header.serial, 0);
  return true;
}

static void apply(Agent *agent, PacketReader *request) {
  uint32_t filter = packet_read_number(request);
  agent->wanted_filter = (ErrorFilter)MINIMUM(filter, ERRORS_ALL);
  if (agent->is_started) STORE_RELAXED(agent->error_filter, agent->wanted_filter);
  bind_everywhere(agent);
  session_notify(agent, PACKET_REPLY, request->header.serial, 0);
}

static void start(Agent *agent, PacketReader *request) {
  bool stops_on_entry = packet_read_number(request);
  bool flushes_output = packet_read_number(request);
  STORE_RELAXED(agent->flushes_output, flushes_output);
  STORE_RELAXED(agent->error_filter, agent->wanted_filter);
  agent->is_started = true;
  agent->holds_program = false;
  Debuggee *oldest = agent->debuggees;
  while (oldest && oldest->next) oldest = oldest->next;
  if (oldest && stops_on_entry) debuggee_order(oldest, STEPPING_ENTRY);
  agent->stops_on_entry = stops_on_entry && !oldest;
}

// ---- Other requests ----

static void send_source(Agent *agent, PacketReader *request) {
  uint32_t id = packet_read_number(request);
  DebuggedScript *record = NULL;
  while ((record = debugged_scripts_next(record)) && record->id != id) continue;
  if (!record) return refuse(agent, request, "the chunk is no longer loaded");
  Script *script = record->script;
  if (script->is_binary || !script->source.length) {
    refuse(agent, request, "the chunk was loaded without its source");
  } else if (script->source.length > REPLY_LIMIT_BYTES / 2) {
    refuse(agent, request, "the chunk is too large to show");
  } else {
    Packet reply = packet_begin(PACKET_REPLY, request->header.serial, 0);
    packet_add_bytes(&reply, script->source.bytes, script->source.length);
    session_send(agent, &reply);
  }
  owner_release(&script->owner);
}

static void hand_over(Agent *agent, Debuggee *debuggee, const PacketReader *request,
                      ByteBuffer *packet) {
  if (!debuggee || !debuggee->is_stopped)
    return refuse(agent, request, "the thread is not stopped");
  if (debuggee->request.size_bytes) return refuse(agent, request, "the thread is busy");
  debuggee->request = *packet;
  *packet = (ByteBuffer){0};
}

// The client may name an isolate that has just closed, or has just stopped, so neither is a fault.
static bool carry_out(Agent *agent, PacketReader *request, ByteBuffer *packet) {
  if (!agent->is_greeted) return request->header.kind == PACKET_HELLO && greet(agent, request);
  Debuggee *debuggee = request->header.isolate ? agent->debuggees : NULL;
  while (debuggee && debuggee->id != request->header.isolate) debuggee = debuggee->next;
  switch (request->header.kind) {
    case PACKET_ADD_BREAKPOINT: return breakpoints_add(&agent->breakpoints, packet);
    case PACKET_REMOVE_BREAKPOINT:
      breakpoints_remove(&agent->breakpoints, packet_read_number(request));
      return true;
    case PACKET_APPLY: apply(agent, request); return true;
    case PACKET_START: start(agent, request); return true;
    case PACKET_SOURCE: send_source(agent, request); return true;
    case PACKET_PAUSE:
      if (debuggee && !debuggee->is_stopped) debuggee_order(debuggee, STEPPING_PAUSE);
      return true;
    case PACKET_RESUME: {
      uint32_t order = packet_read_number(request);
      if (order >= STEPPING_COUNT) return false;
      if (debuggee && debuggee->is_stopped) debuggee_order(debuggee, (Stepping)order);
      return true;
    }
    case PACKET_STACK:
    case PACKET_VARIABLES:
    case PACKET_ASSIGN:
    case PACKET_EVALUATE: hand_over(agent, debuggee, request, packet); return true;
    default: return false;
  }
}

static void carry_out_all(Agent *agent) {
  ByteBuffer packet = {0};
  while (!agent->has_lost_client) {
    Arrival arrival = packets_take_first(&agent->endpoint.input, REQUEST_LIMIT_BYTES, &packet);
    if (arrival == ARRIVAL_PARTIAL) break;
    PacketReader request = arrival == ARRIVAL_WHOLE ? packet_open(&packet) : (PacketReader){0};
    if (arrival == ARRIVAL_INVALID || !carry_out(agent, &request, &packet) || request.has_failed) {
      agent->has_lost_client = true;
    }
    service_report_progress(&agent->service);
  }
  byte_buffer_free(&packet);
}

// A client that never pauses must not keep the lock for good, hence the limit.
void session_receive(Agent *agent) {
  const ByteBuffer *input = &agent->endpoint.input;
  for (size_t total_bytes = 0; total_bytes < REQUEST_LIMIT_BYTES && !agent->has_lost_client;) {
    size_t before_bytes = input->size_bytes;
    agent->has_lost_client = !endpoint_receive(&agent->endpoint);
    if (input->size_bytes == before_bytes) break;
    total_bytes += input->size_bytes - before_bytes;
    carry_out_all(agent);
  }
  session_settle(agent);
}
