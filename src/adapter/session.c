#include "adapter/session.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "adapter/breakpoints.h"
#include "adapter/inspection.h"
#include "adapter/program.h"
#include "adapter/sources.h"
#include "adapter/threads.h"
#include "adapter/wire.h"
#include "platform/clock.h"

enum {
  RETRY_MILLISECONDS = 5,
  // A host may open its first state much later than this, and is then connected to in passing.
  LAUNCH_PATIENCE_SECONDS = 5,
  ATTACH_PATIENCE_SECONDS = 10,
};

typedef enum { TARGET_NONE, TARGET_LAUNCHED, TARGET_ATTACHED, TARGET_ENDED } Target;

static Target target;
static bool is_configured;
static bool stops_on_entry;

// ---- Connecting ----

static void start_if_ready(void) {
  if (!is_configured || !wire_is_open()) return;
  Packet start = wire_begin(PACKET_START, 0);
  packet_add_number(&start, stops_on_entry);
  packet_add_number(&start, target == TARGET_LAUNCHED);
  wire_send(&start);
  stops_on_entry = false;
}

// Returns 0 or an errno.
static int try_to_connect(const char *path, uid_t user) {
  int error = wire_open(path, user);
  if (error) return error;
  Packet hello = wire_begin(PACKET_HELLO, 0);
  packet_add_number(&hello, PACKETS_VERSION);
  wire_greet(&hello);
  if (!wire_is_open()) return EBUSY;
  breakpoints_send_all();
  return 0;
}

// A wrapper may run one Lua program after another, and each of them waits for us.
static bool seeks_agent(void) {
  return target == TARGET_LAUNCHED && program_is_running() && *program_socket() && !wire_is_open();
}

static int connect_patiently(const char *path, uid_t user, double seconds) {
  int64_t deadline = clock_nanoseconds() + nanoseconds_of(seconds);
  int error;
  while (((error = try_to_connect(path, user)) == ENOENT || error == ECONNREFUSED) &&
         clock_nanoseconds() < deadline && (target != TARGET_LAUNCHED || seeks_agent())) {
    poll(NULL, 0, RETRY_MILLISECONDS);
    program_catch_up();
  }
  return error;
}

// ---- Beginning ----

static void initialize(const Request *request) {
  const char *path_format = member_text(request->arguments, "pathFormat");
  if (path_format && strcmp(path_format, "path") != 0) {
    return (void)client_refuse(request, "`pathFormat` must be \"path\"");
  }
  client_set_origins(request->arguments);
  static const char *const abilities[] = {
      "supportsConfigurationDoneRequest",  "supportsConditionalBreakpoints",
      "supportsHitConditionalBreakpoints", "supportsLogPoints",
      "supportsEvaluateForHovers",         "supportsSetVariable",
      "supportsExceptionInfoRequest",      "supportsDelayedStackTraceLoading",
      "supportsTerminateRequest",          "supportTerminateDebuggee"};
  json_t *body = json_pack("{s:o}", "exceptionBreakpointFilters", breakpoints_error_filters());
  for (size_t i = 0; i < COUNT_OF(abilities); i++)
    json_object_set_new(body, abilities[i], json_true());
  client_respond(request, body);
  client_send_event("initialized", NULL);
}

static bool member_is_true(const Request *request, const char *name) {
  return json_is_true(json_object_get(request->arguments, name));
}

static bool may_begin(const Request *request) {
  if (target != TARGET_NONE) return client_refuse(request, "this session has had its program");
  stops_on_entry = member_is_true(request, "stopOnEntry");
  return true;
}

static void launch(const Request *request) {
  if (!may_begin(request) || !program_launch(request, !member_is_true(request, "noDebug"))) return;
  target = TARGET_LAUNCHED;
  const char *program = member_text(request->arguments, "program");
  if (program) sources_resolve(program, (char[PATH_MAX]){0});
  if (seeks_agent()) connect_patiently(program_socket(), geteuid(), LAUNCH_PATIENCE_SECONDS);
  client_respond(request, NULL);
  start_if_ready();
}

static const char *explain(int error) {
  if (error == EPERM) return "it belongs to another user, whom `userId` would have to name";
  if (error == EBUSY)
    return "the program has a debugger, does not trust us, or is of another release";
  return strerror(error);
}

static void attach(const Request *request) {
  if (!may_begin(request)) return;
  const char *path = member_text(request->arguments, "socket");
  if (!path) return (void)client_refuse(request, "`socket` must be the program's --debug-socket");
  uid_t user = member_count(request->arguments, "userId");
  const json_t *seconds = json_object_get(request->arguments, "timeout");
  int error = connect_patiently(
      path, user ? user : geteuid(),
      json_is_number(seconds) ? MAXIMUM(json_number_value(seconds), 0) : ATTACH_PATIENCE_SECONDS);
  if (error) return (void)client_refuse(request, "cannot attach to %s: %s", path, explain(error));
  target = TARGET_ATTACHED;
  client_respond(request, NULL);
  start_if_ready();
}

static void finish_configuring(const Request *request) {
  client_respond(request, NULL);
  if (is_configured) return;
  is_configured = true;
  start_if_ready();
}

// ---- Ending ----

static void notice_end(void) {
  bool has_exited = target == TARGET_LAUNCHED && !program_is_running();
  if (!has_exited && (target != TARGET_ATTACHED || wire_is_open())) return;
  wire_receive();
  wire_close();
  if (has_exited) client_send_event("exited", json_pack("{s:i}", "exitCode", program_exit_code()));
  client_send_event("terminated", NULL);
  target = TARGET_ENDED;
}

// A stopped program could not act on the signal, so it is let go too.
static void ask_to_end(void) {
  if (target == TARGET_LAUNCHED) program_signal(SIGTERM);
  pid_t process = target == TARGET_ATTACHED && wire_is_open() ? wire_process() : 0;
  if (process > 0) kill(process, SIGTERM);
  program_let_go();
  wire_close();
}

static void terminate(const Request *request) {
  client_respond(request, NULL);
  ask_to_end();
}

static NORETURN void leave(void) {
  program_let_go();
  exit(EXIT_SUCCESS);
}

static void disconnect(const Request *request) {
  const json_t *choice = json_object_get(request->arguments, "terminateDebuggee");
  if (target == TARGET_LAUNCHED && !json_is_false(choice)) program_kill();
  if (target == TARGET_ATTACHED && json_is_true(choice)) ask_to_end();
  wire_close();
  program_catch_up();
  notice_end();
  client_respond(request, NULL);
  leave();
}

// ---- The loop ----

static void dispatch(const Request *request) {
  static const struct {
    const char *command;
    RequestHandler *handler;
  } handlers[] = {
      {"initialize", initialize},
      {"launch", launch},
      {"attach", attach},
      {"configurationDone", finish_configuring},
      {"terminate", terminate},
      {"disconnect", disconnect},
      {"setBreakpoints", breakpoints_set},
      {"setExceptionBreakpoints", breakpoints_set_error_filters},
      {"threads", threads_list},
      {"pause", threads_pause},
      {"continue", threads_continue},
      {"next", threads_step_over},
      {"stepIn", threads_step_in},
      {"stepOut", threads_step_out},
      {"exceptionInfo", threads_describe_error},
      {"stackTrace", inspect_stack},
      {"scopes", inspect_scopes},
      {"variables", inspect_variables},
      {"setVariable", inspect_assign},
      {"evaluate", inspect_evaluate},
      {"source", inspect_source},
  };
  for (size_t i = 0; i < COUNT_OF(handlers); i++) {
    if (strcmp(request->command, handlers[i].command) == 0) return handlers[i].handler(request);
  }
  client_refuse(request, "`%s` is not supported", request->command);
}

static void *allocate(size_t size_bytes) { return must_have(malloc(size_bytes)); }

// The VM is here only to compile files, and APOLUNE_OPTIONS is meant for the program.
static void prepare(void) {
  signal(SIGPIPE, SIG_IGN);
  json_set_alloc_funcs(allocate, free);
  runtime.command.has_set_options = runtime.command.only_stores_scripts = true;
  if (!runtime_start()) must_have(NULL);
}

int session_run(void) {
  prepare();
  while (!client_has_gone()) {
    if (seeks_agent() && try_to_connect(program_socket(), geteuid()) == 0) start_if_ready();
    wire_receive();
    notice_end();
    struct pollfd waits[2 + PROGRAM_WAIT_COUNT] = {{STDIN_FILENO, POLLIN}, wire_wait()};
    program_prepare_wait(waits + 2);
    poll(waits, COUNT_OF(waits), seeks_agent() ? RETRY_MILLISECONDS : -1);
    program_catch_up();
    if (waits[0].revents) client_receive(dispatch);
  }
  // A program that has not been allowed to start is not one that should run on.
  if (!is_configured && *program_socket()) program_kill();
  leave();
}
