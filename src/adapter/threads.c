#include "adapter/threads.h"

#include <stdlib.h>

#include "adapter/wire.h"

// It is in a list that is ordered by id.
typedef struct DebuggedThread {
  struct DebuggedThread *next;
  uint32_t id;
  uint32_t stop_number;  // 0 while it runs
  StopReason reason;
  json_t *error;  // the text of the one that has stopped it, or NULL
} DebuggedThread;

static DebuggedThread *first;
static uint32_t stop_count;

// Where the thread is, or belongs.
static DebuggedThread **place_of(uint32_t id) {
  DebuggedThread **link = &first;
  while (*link && (*link)->id < id) link = &(*link)->next;
  return link;
}

static DebuggedThread *find(uint32_t id) {
  DebuggedThread *thread = *place_of(id);
  return thread && thread->id == id ? thread : NULL;
}

bool threads_exist(void) { return first; }

uint32_t threads_stop_number(uint32_t id) {
  const DebuggedThread *thread = find(id);
  return thread ? thread->stop_number : 0;
}

uint32_t threads_find_stopped(void) {
  const DebuggedThread *thread = first;
  while (thread && !thread->stop_number) thread = thread->next;
  return thread ? thread->id : 0;
}

// ---- Reports ----

static void announce(const char *reason, uint32_t id) {
  client_send_event("thread",
                    json_pack("{s:s, s:I}", "reason", reason, "threadId", (json_int_t)id));
}

void threads_note_opened(uint32_t id) {
  DebuggedThread **link = place_of(id), *thread = must_have(malloc(sizeof *thread));
  *thread = (DebuggedThread){*link, id};
  *link = thread;
  announce("started", id);
}

static void remove_thread(DebuggedThread **link) {
  DebuggedThread *thread = *link;
  *link = thread->next;
  announce("exited", thread->id);
  json_decref(thread->error);
  free(thread);
}

void threads_note_closed(uint32_t id) {
  if (find(id)) remove_thread(place_of(id));
}

void threads_close_all(void) {
  while (first) remove_thread(&first);
}

static bool are_all_stopped(void) {
  const DebuggedThread *thread = first;
  while (thread && thread->stop_number) thread = thread->next;
  return !thread;
}

void threads_note_stopped(PacketReader *report) {
  static const char *const reasons[STOP_REASON_COUNT] = {[STOP_ENTRY] = "entry",
                                                         [STOP_PAUSE] = "pause",
                                                         [STOP_STEP] = "step",
                                                         [STOP_BREAKPOINT] = "breakpoint",
                                                         [STOP_CAUGHT_ERROR] = "exception",
                                                         [STOP_UNCAUGHT_ERROR] = "exception"};
  DebuggedThread *thread = find(report->header.isolate);
  uint32_t reason = packet_read_number(report);
  PacketText text = packet_read_text(report);
  if (!thread || reason >= STOP_REASON_COUNT) return;
  thread->stop_number = ++stop_count;
  thread->reason = (StopReason)reason;
  json_decref(thread->error);
  bool is_error = reason == STOP_CAUGHT_ERROR || reason == STOP_UNCAUGHT_ERROR;
  thread->error = is_error ? text_of_bytes(text.bytes, text.length) : NULL;
  json_t *ids = packet_has_more(report) ? json_array() : NULL;
  while (packet_has_more(report))
    json_array_append_new(ids, json_integer(packet_read_number(report)));
  client_send_event(
      "stopped", json_pack("{s:s, s:I, s:b, s:O*, s:o*}", "reason", reasons[reason], "threadId",
                           (json_int_t)thread->id, "allThreadsStopped", are_all_stopped(), "text",
                           thread->error, "hitBreakpointIds", ids));
}

// ---- Requests ----

void threads_list(const Request *request) {
  json_t *list = json_array();
  for (const DebuggedThread *thread = first; thread; thread = thread->next) {
    json_array_append_new(list, json_pack("{s:I, s:o}", "id", (json_int_t)thread->id, "name",
                                          json_sprintf("isolate %u", thread->id)));
  }
  client_respond(request, json_pack("{s:o}", "threads", list));
}

// NULL, with the request refused, if there is none.
static DebuggedThread *find_named(const Request *request) {
  DebuggedThread *thread = find(member_count(request->arguments, "threadId"));
  if (!thread) client_refuse(request, "there is no such thread");
  return thread;
}

// A client that has no thread selected may name none, and means them all.
void threads_pause(const Request *request) {
  uint32_t id = member_count(request->arguments, "threadId");
  if (id && !find_named(request)) return;
  for (const DebuggedThread *thread = first; thread; thread = thread->next) {
    if (id && thread->id != id) continue;
    Packet pause = wire_begin(PACKET_PAUSE, thread->id);
    wire_send(&pause);
  }
  client_respond(request, NULL);
}

static void resume(const Request *request, Stepping stepping) {
  DebuggedThread *thread = find_named(request);
  if (!thread) return;
  if (!thread->stop_number) return (void)client_refuse(request, "notStopped");
  thread->stop_number = 0;
  client_respond(request, stepping == STEPPING_NONE
                              ? json_pack("{s:b}", "allThreadsContinued", !threads_find_stopped())
                              : NULL);
  Packet order = wire_begin(PACKET_RESUME, thread->id);
  packet_add_number(&order, stepping);
  wire_send(&order);
}

void threads_continue(const Request *request) { resume(request, STEPPING_NONE); }
void threads_step_over(const Request *request) { resume(request, STEPPING_OVER); }
void threads_step_in(const Request *request) { resume(request, STEPPING_IN); }
void threads_step_out(const Request *request) { resume(request, STEPPING_OUT); }

void threads_describe_error(const Request *request) {
  const DebuggedThread *thread = find_named(request);
  if (!thread) return;
  if (!thread->stop_number || !thread->error) {
    return (void)client_refuse(request, "the thread has not stopped at an error");
  }
  bool is_uncaught = thread->reason == STOP_UNCAUGHT_ERROR;
  client_respond(
      request,
      json_pack("{s:s, s:O, s:s}", "exceptionId", is_uncaught ? "uncaught error" : "error",
                "description", thread->error, "breakMode", is_uncaught ? "unhandled" : "always"));
}
