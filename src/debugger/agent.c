// The agent's life, its thread, and the ways in which isolates meet it.
#include "debugger/agent_state.h"

#include <errno.h>
#include <stdlib.h>

#include "debugger/places.h"
#include "model/unloading.h"
#include "platform/cancellation.h"
#include "platform/clock.h"
#include "platform/text.h"

enum {
  // The thread wakes this often with no news, in case the host has closed its descriptors.
  THREAD_WAIT_MILLISECONDS = 1000,
  // With no thread, another isolate may take from the socket what a waiting one wants.
  ISOLATE_WAIT_MILLISECONDS = 10,
  LOOK_PERIOD_NANOSECONDS = 1000 * 1000,
};

// ---- The lock ----

typedef struct Entry {
  int cancel_state;
  int saved_errno;
} Entry;

static Entry enter(void) {
  Entry entry = {.saved_errno = errno};
  entry.cancel_state = cancellation_disable();
  runtime_lock(LOCK_DEBUGGER);
  return entry;
}

static void leave(const Entry *entry) {
  if (runtime.debugging.agent) session_settle(runtime.debugging.agent);
  runtime_unlock(LOCK_DEBUGGER);
  cancellation_restore(&entry->cancel_state);
  errno = entry->saved_errno;
}

// Holds the lock to the end of the block. Any function of the C API may come here, and its caller
// expects neither to be cancelled nor to lose `errno`.
#define IN_AGENT __attribute__((cleanup(leave), unused)) Entry entry = enter()

// ---- Reading the socket ----

static void wait_for_socket(Agent *agent, int milliseconds) {
  struct pollfd waits[ENDPOINT_WAIT_COUNT];
  endpoint_prepare_wait(&agent->endpoint, waits);
  runtime_unlock(LOCK_DEBUGGER);
  poll(waits, ENDPOINT_WAIT_COUNT, milliseconds);
  runtime_lock(LOCK_DEBUGGER);
}

// The client is heard after a caller has been accepted. So one that had gone before that call is
// sure to be noticed, and the caller is not turned away for it.
static void look(Agent *agent) {
  OwnSocket caller = endpoint_accept(&agent->endpoint);
  session_receive(agent);
  if (endpoint_admit(&agent->endpoint, caller)) session_receive(agent);
}

// Dismissal cannot end a poll(), so the last isolate to close rings the endpoint's bell.
static void serve(Service *service) {
  Agent *agent = CONTAINER_OF(service, Agent, service);
  while (!service_is_dismissed(service)) {
    if (agent->debuggees) {
      look(agent);
      wait_for_socket(agent, THREAD_WAIT_MILLISECONDS);
    } else if (!service_wait_for_call(service)) {
      return;
    }
  }
}

static void interrupt_all(Service *service) {
  const Agent *agent = CONTAINER_OF(service, Agent, service);
  for (const Debuggee *each = agent->debuggees; each; each = each->next) {
    isolate_interrupt(each->isolate, INTERRUPT_DEBUGGER);
  }
}

// It restarts with no delay, or a state that soon fell idle would leave the client unanswered.
static const ServiceKind agent_kind = {&runtime.locks[LOCK_DEBUGGER], 0, serve, interrupt_all};

static bool has_thread(Agent *agent) { return service_call(&agent->service) == SERVICE_HAS_THREAD; }

// For an isolate. It may return with no news.
static void wait_for_news(Agent *agent) {
  if (has_thread(agent)) return service_wait_for_progress(&agent->service);
  wait_for_socket(agent, ISOLATE_WAIT_MILLISECONDS);
  look(agent);
}

// ---- Starting ----

static void remove_socket_at_exit(void) {
  WITHOUT_CANCELLATION;
  endpoint_remove_file(&runtime.debugging.agent->endpoint);
}

static void report_failure(int error) {
  char message[sizeof runtime.option_source.faults.message];
  snprintf(message, sizeof message, "cannot listen for a debugger at '%.120s': %s",
           runtime.options.debug_socket, text_of_error(error));
  OptionSource *source = &runtime.option_source;
  if (runtime.command.name) {
    fprintf(stderr, "%s: %s\n", runtime.command.name, message);
  } else if (!source->faults.message[0]) {
    memcpy(source->faults.message, message, sizeof message);
    STORE_RELAXED(source->owes_warning, true);
  }
}

// The commands that a program starts inherit its options, and find its socket taken. That is no
// fault, and they must not wait.
static Agent *open_agent(void) {
  Agent *agent = memory_allocate(MEMORY_SCRATCH, sizeof *agent);
  if (!agent) return NULL;
  agent->service.kind = &agent_kind;
  int error = endpoint_listen(&agent->endpoint);
  if (error && error != EADDRINUSE) report_failure(error);
  agent->holds_program = runtime.options.debug_waits && !error;
  runtime.debugging.agent = agent;
  atexit(remove_socket_at_exit);
  return agent;
}

// ---- Isolates and scripts ----

void agent_add_isolate(Isolate *isolate) {
  // Nothing could end the thread's poll() if the library were unloaded under an open state.
  unloading_forbid();
  IN_AGENT;
  Agent *agent = runtime.debugging.agent ? runtime.debugging.agent : open_agent();
  Debuggee *added = agent ? memory_allocate(MEMORY_SCRATCH, sizeof *added) : NULL;
  if (!added) return;
  // Nobody reads the socket while no state is open, and what has come must apply to this one.
  if (!agent->debuggees) look(agent);
  *added = (Debuggee){.next = agent->debuggees,
                      .link = &agent->debuggees,
                      .isolate = isolate,
                      .id = ++agent->last_id};
  if (added->next) added->next->link = &added->next;
  agent->debuggees = added;
  isolate->traps = &added->traps;
  session_introduce(agent, added);
  if (agent->stops_on_entry) debuggee_order(added, STEPPING_ENTRY);
  agent->stops_on_entry = false;
  if (!has_thread(agent)) isolate_interrupt(isolate, INTERRUPT_DEBUGGER);
  while (agent->holds_program) wait_for_news(agent);
}

void agent_remove_isolate(Isolate *isolate) {
  IN_AGENT;
  Agent *agent = runtime.debugging.agent;
  Debuggee *removed = debuggee_of(isolate);
  isolate->traps = NULL;
  *removed->link = removed->next;
  if (removed->next) removed->next->link = removed->link;
  session_notify(agent, PACKET_CLOSED, 0, removed->id);
  byte_buffer_free(&removed->request);
  memory_free(MEMORY_SCRATCH, removed, sizeof *removed);
  if (!agent->debuggees) endpoint_ring(&agent->endpoint);
}

// A relative name is resolved now, since the program may change its folder later. Nothing has run
// the script yet, so no isolate has a frame to arm.
void agent_add_script(Script *script) {
  IN_AGENT;
  Agent *agent = runtime.debugging.agent;
  if (!agent || script->debugged) return;
  char path[PATH_MAX];
  DebuggedScript *record = debugged_scripts_add(script, script_find_file(script, path) ? path : "");
  if (record) session_bind(agent, record);
}

// With no thread to raise it again the interrupt stays raised, and every poll comes here.
void agent_poll(lua_State *L) {
  Debuggee *debuggee = debuggee_of(L->isolate);
  if (debuggee->next_look && clock_nanoseconds() < debuggee->next_look) return;
  bool has_order, must_arm;
  Stepping order;
  {
    IN_AGENT;
    Agent *agent = runtime.debugging.agent;
    if (has_thread(agent)) {
      debuggee->next_look = 0;
      AND_RELAXED(L->isolate->interrupts, ~(uint32_t)INTERRUPT_DEBUGGER);
    } else {
      debuggee->next_look = clock_nanoseconds() + LOOK_PERIOD_NANOSECONDS;
      look(agent);
    }
    if (debuggee->traps.is_held) return;
    has_order = debuggee->has_order;
    order = debuggee->order;
    must_arm = debuggee->must_arm;
    debuggee->has_order = debuggee->must_arm = false;
  }
  if (has_order) debuggee->traps.stepping = order;
  if (must_arm || (has_order && order != STEPPING_NONE)) traps_arm(L);
}

// The session stays the parent's. The child listens for one of its own once it runs Lua code.
void agent_continue_in_child(void) {
  Agent *agent = runtime.debugging.agent;
  if (!agent) return;
  IN_AGENT;
  endpoint_continue_in_child(&agent->endpoint);
  agent->has_lost_client = true;
  agent->holds_program = false;
}

// ---- Stops ----

ErrorFilter agent_error_filter(void) { return LOAD_RELAXED(runtime.debugging.agent->error_filter); }

bool agent_wants_output_flushed(void) {
  return LOAD_RELAXED(runtime.debugging.agent->flushes_output);
}

Breakpoint *agent_find_breakpoint(const Script *script, int32_t line, size_t *cursor) {
  IN_AGENT;
  const Agent *agent = runtime.debugging.agent;
  if (!agent->is_started) return NULL;
  return breakpoints_find(&agent->breakpoints, script->debugged, line, cursor);
}

void agent_send(Packet *packet) {
  IN_AGENT;
  session_send(runtime.debugging.agent, packet);
}

void agent_report_stop(Debuggee *debuggee, Packet *packet) {
  IN_AGENT;
  Agent *agent = runtime.debugging.agent;
  debuggee->has_order = false;
  debuggee->is_stopped = true;
  session_send(agent, packet);
  if (!agent->is_greeted) debuggee_order(debuggee, STEPPING_NONE);
}

bool agent_wait(Debuggee *debuggee, ByteBuffer *request, Stepping *order) {
  IN_AGENT;
  while (debuggee->is_stopped && !debuggee->request.size_bytes) {
    wait_for_news(runtime.debugging.agent);
  }
  if (debuggee->is_stopped) {
    *request = debuggee->request;
    debuggee->request = (ByteBuffer){0};
    return true;
  }
  *order = debuggee->order;
  debuggee->has_order = debuggee->must_arm = false;
  return false;
}

void agent_recall(Debuggee *debuggee) {
  IN_AGENT;
  if (debuggee->has_order || debuggee->must_arm) {
    isolate_interrupt(debuggee->isolate, INTERRUPT_DEBUGGER);
  }
}
