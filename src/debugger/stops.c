#include "debugger/stops.h"

#include "api/index.h"
#include "debugger/agent.h"
#include "debugger/descriptions.h"
#include "debugger/evaluation.h"
#include "debugger/stack.h"
#include "debugger/variables.h"
#include "lauxlib.h"
#include "platform/cancellation.h"

// ---- Requests ----

typedef struct Exchange {
  PacketReader request;
  Packet reply;
} Exchange;

static Container read_container(PacketReader *request) {
  uint32_t kind = packet_read_number(request);
  return (Container){(ContainerKind)MINIMUM(kind, CONTAINER_VALUE), packet_read_number(request)};
}

static void check_fields(lua_State *L, const PacketReader *request) {
  if (request->has_failed) luaL_error(L, "the request is malformed");
}

static void answer_stack(lua_State *L, Visit *visit, Exchange *exchange) {
  uint32_t first = packet_read_number(&exchange->request);
  uint32_t count = packet_read_number(&exchange->request);
  check_fields(L, &exchange->request);
  stack_list(visit->visited, first, count, &exchange->reply);
}

static void answer_variables(lua_State *L, Visit *visit, Exchange *exchange) {
  Container container = read_container(&exchange->request);
  ChildFilter filter = (ChildFilter)(packet_read_number(&exchange->request) & CHILDREN_ALL);
  uint32_t first = packet_read_number(&exchange->request);
  uint32_t count = packet_read_number(&exchange->request);
  check_fields(L, &exchange->request);
  variables_list(L, visit, container, filter, first, count, &exchange->reply);
}

static void answer_assign(lua_State *L, Visit *visit, Exchange *exchange) {
  Container container = read_container(&exchange->request);
  uint32_t frame = packet_read_number(&exchange->request);
  PacketText name = packet_read_text(&exchange->request);
  PacketText code = packet_read_text(&exchange->request);
  check_fields(L, &exchange->request);
  int first = lua_gettop(L) + 1;
  if (!evaluate(L, visit, frame, code)) luaL_error(L, "the expression has no value");
  lua_settop(L, first);
  variables_assign(L, visit, container, name.bytes);
  variables_add_results(L, &exchange->reply, 1);
}

static void answer_evaluate(lua_State *L, Visit *visit, Exchange *exchange) {
  uint32_t frame = packet_read_number(&exchange->request);
  PacketText code = packet_read_text(&exchange->request);
  check_fields(L, &exchange->request);
  variables_add_results(L, &exchange->reply, evaluate(L, visit, frame, code));
}

static void answer(lua_State *L, Visit *visit, void *data) {
  Exchange *exchange = data;
  switch (exchange->request.header.kind) {
    case PACKET_STACK: return answer_stack(L, visit, exchange);
    case PACKET_VARIABLES: return answer_variables(L, visit, exchange);
    case PACKET_ASSIGN: return answer_assign(L, visit, exchange);
    default: return answer_evaluate(L, visit, exchange);
  }
}

// A program whose output is a pipe to the adapter would otherwise keep its last words to itself.
static void flush_output(void) {
  if (agent_wants_output_flushed()) fflush(stdout);
}

static void serve(Visit *visit, const ByteBuffer *request) {
  Exchange exchange = {packet_open(request)};
  PacketHeader header = exchange.request.header;
  exchange.reply = packet_begin(PACKET_REPLY, header.serial, header.isolate);
  const char *failure = visit_run(visit, answer, &exchange);
  if (failure || exchange.reply.has_failed) {
    byte_buffer_free(&exchange.reply.bytes);
    exchange.reply = packet_begin(PACKET_FAILURE, header.serial, header.isolate);
    packet_add_text(&exchange.reply, failure ? failure : "the answer is too large");
  }
  flush_output();
  agent_send(&exchange.reply);
}

// ---- Stopping ----

static void send_log(const Visit *visit, uint32_t breakpoint_id, bool is_failure,
                     const char *text) {
  Packet log = packet_begin(PACKET_LOG, 0, debuggee_of(visit->visited->isolate)->id);
  packet_add_number(&log, breakpoint_id);
  packet_add_number(&log, is_failure);
  packet_add_text(&log, text);
  flush_output();
  agent_send(&log);
}

static Packet begin_report(const Visit *visit, StopReason reason) {
  Packet report = packet_begin(PACKET_STOPPED, 0, debuggee_of(visit->visited->isolate)->id);
  packet_add_number(&report, reason);
  return report;
}

// A host's own allocator may have nothing left to give. The user must then learn why nothing stops.
static bool begin_stop(Visit *visit) {
  if (visit_begin(visit)) return true;
  send_log(visit, 0, false, "A stop was passed over, because there is not enough memory for it");
  return false;
}

// Looking at a stopped program must not run its finalizers, nor change its weak tables between one
// page and the next. So the collector is held back, as it is while a finalizer runs.
static void stop_and_end_visit(Visit *visit, Packet *report) {
  lua_State *L = visit->visited;
  Debuggee *debuggee = debuggee_of(L->isolate);
  L->isolate->is_finalizing = true;
  flush_output();
  agent_report_stop(debuggee, report);
  Stepping order;
  for (ByteBuffer request; agent_wait(debuggee, &request, &order); byte_buffer_free(&request)) {
    serve(visit, &request);
  }
  visit_end(visit);
  traps_begin_step(L, order);
}

// ---- Breakpoints ----

typedef struct Hit {
  Breakpoint *breakpoint;
  bool holds;
} Hit;

static void test_condition(lua_State *L, Visit *visit, void *data) {
  Hit *hit = data;
  int count = evaluate(L, visit, 0, hit->breakpoint->condition);
  hit->holds = count && lua_toboolean(L, -count);
}

static void log_message(lua_State *L, Visit *visit, void *data) {
  const Breakpoint *breakpoint = ((Hit *)data)->breakpoint;
  evaluate_message(L, visit, breakpoint->log_message);
  send_log(visit, breakpoint->id, false, lua_tostring(L, -1));
}

// An expression that loops would hold the program up at every hit, so it gets no second chance.
static void run_expression(Visit *visit, VisitTask *task, Hit *hit) {
  Breakpoint *breakpoint = hit->breakpoint;
  visit->has_run_out_of_time = false;
  const char *failure = visit_begin(visit) ? visit_run(visit, task, hit) : "not enough memory";
  if (!failure) return;
  if (visit->has_run_out_of_time) {
    STORE_RELAXED(breakpoint->is_disabled, true);
    send_log(visit, breakpoint->id, true, "time limit exceeded, so the breakpoint is now off");
  } else if (!EXCHANGE_RELAXED(breakpoint->has_failed, true)) {
    send_log(visit, breakpoint->id, true, failure);
  }
}

static bool asks_to_stop(Visit *visit, Breakpoint *breakpoint) {
  if (LOAD_RELAXED(breakpoint->is_disabled)) return false;
  Hit hit = {breakpoint, .holds = !breakpoint->condition.length};
  if (!hit.holds) run_expression(visit, test_condition, &hit);
  if (!hit.holds) return false;
  uint32_t count = ADD_RELAXED(breakpoint->hit_count, 1);
  if (count < breakpoint->first_hit || count > breakpoint->last_hit) return false;
  if (count % breakpoint->hit_period) return false;
  if (breakpoint->log_message.length) run_expression(visit, log_message, &hit);
  return !breakpoint->log_message.length;
}

static StopReason reason_of_step(Stepping stepping) {
  if (stepping == STEPPING_ENTRY) return STOP_ENTRY;
  return stepping == STEPPING_PAUSE ? STOP_PAUSE : STOP_STEP;
}

enum { REPORTED_BREAKPOINT_LIMIT = 16 };

void stops_reach_line(lua_State *L, int line, bool ends_step) {
  WITHOUT_CANCELLATION;
  Visit visit = {L};
  const Script *script = frame_info(L->base)->script;
  uint32_t ids[REPORTED_BREAKPOINT_LIMIT], id_count = 0;
  size_t cursor = 0;
  for (Breakpoint *breakpoint; line && (breakpoint = agent_find_breakpoint(script, line, &cursor));
       owner_release(&breakpoint->owner)) {
    if (asks_to_stop(&visit, breakpoint) && id_count < COUNT_OF(ids))
      ids[id_count++] = breakpoint->id;
  }
  if (!(id_count || ends_step) || !begin_stop(&visit)) return visit_end(&visit);
  Packet report = begin_report(
      &visit, id_count ? STOP_BREAKPOINT : reason_of_step(L->isolate->traps->stepping));
  packet_add_text(&report, "");
  for (uint32_t i = 0; i < id_count; i++) packet_add_number(&report, ids[i]);
  stop_and_end_visit(&visit, &report);
}

// ---- Errors ----

// The error is under the workbench, on the stack of the visited thread.
static void describe_error(lua_State *L, Visit *visit, void *report) {
  api_push(L, value_load(visit->visited->top - 2));
  lua_pushvalue(L, -1);
  variables_keep_error(L);
  packet_add_text(report, describe_plainly(L, -1));
}

// An error in a message handler comes of one that has been shown, and may recur hundreds of times.
// C code may also throw on a thread that is not the running one, whose stack then says nothing.
static bool is_worth_showing(lua_State *L) {
  const lua_State *current = L->isolate->current_thread;
  StackWalk walk;
  return !L->handler_frame && L->c_depth && (current == L || !current || !current->c_depth) &&
         stack_find(L, 0, &walk);
}

void stops_meet_error(lua_State *L) {
  Traps *traps = L->isolate->traps;
  if (traps->is_held) return;
  if (traps->rethrower == L) {
    traps->rethrower = NULL;
    return;
  }
  ErrorFilter filter = agent_error_filter();
  if (filter == ERRORS_NONE || !is_worth_showing(L)) return;
  bool escapes = stack_lets_error_escape(L);
  WITHOUT_CANCELLATION;
  Visit visit = {L};
  if ((!escapes && filter != ERRORS_ALL) || !begin_stop(&visit)) return;
  Packet report = begin_report(&visit, escapes ? STOP_UNCAUGHT_ERROR : STOP_CAUGHT_ERROR);
  const char *failure = visit_run(&visit, describe_error, &report);
  if (failure) packet_add_text(&report, failure);
  stop_and_end_visit(&visit, &report);
}
