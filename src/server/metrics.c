// /metrics in Prometheus's text format, and /health.
#include <event2/buffer.h>
#include <event2/http.h>
#include <inttypes.h>
#include <time.h>

#include "apolune.h"
#include "base/build_identity.h"
#include "base/memory.h"
#include "platform/commands/command_line.h"
#include "platform/commands/resources.h"
#include "server/server.h"

#define PREFIX "apolune_jitserver_"

enum { HTTP_TIMEOUT_SECONDS = 10, HTTP_REQUEST_LIMIT_BYTES = 8 << 10 };

static void describe(struct evbuffer *out, const char *name, const char *type, const char *help) {
  evbuffer_add_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_metrics(Server *server, struct evbuffer *out) {
  const Statistics *counts = &server->statistics;
  // clang-format off
  const struct {
    const char *name, *type, *help;
    double value;
  } metrics[] = {
    {PREFIX "sessions", "gauge", "Open sessions.", server->session_count},
    {PREFIX "sessions_started_total", "counter", "Connections accepted.", counts->sessions_started},
    {PREFIX "requests_total", "counter", "Jobs and inquiries received.", counts->requests_started},
    {PREFIX "requests_pending", "gauge", "Those not yet answered.",
     counts->requests_started - counts->requests_finished},
    {PREFIX "compiled_total", "counter", "Jobs answered with new code.", counts->compiled},
    {PREFIX "cache_hits_total", "counter", "Jobs answered with cached code.", counts->cache_hits},
    {PREFIX "inquiries_total", "counter", "Inquiries answered, with whatever was on offer.", counts->inquiries},
    {PREFIX "cache_evictions_total", "counter", "Entries evicted from the code cache.",
     LOAD_RELAXED(server->cache.eviction_count)},
    {PREFIX "cache_entries", "gauge", "Entries in the code cache.",
     LOAD_RELAXED(server->cache.entry_count)},
    {PREFIX "cache_bytes", "gauge", "Their size.", LOAD_RELAXED(server->cache.size_bytes)},
    {PREFIX "received_bytes_total", "counter", "Bytes of messages from clients.", counts->received_bytes},
    {PREFIX "sent_bytes_total", "counter", "Bytes of messages to clients.", counts->sent_bytes},
    {PREFIX "tls_reloads_total", "counter", "Times that SIGHUP brought new TLS files into use.", counts->reloads},
    {PREFIX "tls_reloads_failed_total", "counter", "Times that the old ones were kept.", counts->failed_reloads},
    {PREFIX "session_memory_bytes", "gauge", "Memory mapped by the allocators of sessions.",
     LOAD_RELAXED(server->session_budget.used_bytes)},
    {PREFIX "global_memory_bytes", "gauge", "Memory mapped by the global allocator.",
     LOAD_RELAXED(server->global.own.used_bytes)},
    {PREFIX "scratch_memory_bytes", "gauge", "Memory of the compilations under way.",
     memory_in_use_bytes(MEMORY_SCRATCH)},
    {PREFIX "allocator_lock_waits_total", "counter",
     "Waits for the lock of the global allocator, or that of a session that has ended.",
     counts->lock_waits + LOAD_RELAXED(server->global.lock_waits)},
    {"process_resident_memory_bytes", "gauge", "Resident memory.", resources_resident_bytes()},
    {"process_cpu_seconds_total", "counter", "User and system time.", (double)clock() / CLOCKS_PER_SEC},
  };
  // clang-format on
  for (size_t i = 0; i < COUNT_OF(metrics); i++) {
    describe(out, metrics[i].name, metrics[i].type, metrics[i].help);
    evbuffer_add_printf(out, "%s %.15g\n", metrics[i].name, metrics[i].value);
  }
  describe(out, PREFIX "sessions_ended_total", "counter", "Sessions that have ended.");
  for (Ending ending = ENDING_NONE + 1; ending < ENDING_COUNT; ending++) {
    evbuffer_add_printf(out, PREFIX "sessions_ended_total{reason=\"%s\"} %" PRIu64 "\n",
                        ending_name(ending), counts->sessions_ended[ending]);
  }
  describe(out, PREFIX "build_info", "gauge", "Clients must be of this build.");
  evbuffer_add_printf(out, PREFIX "build_info{version=\"%s\",build=\"%016" PRIx64 "\"} 1\n",
                      APOLUNE_VERSION, build_identity);
}

// libevent sends whatever the output buffer holds, even in answer to HEAD.
static void send_text(struct evhttp_request *request, int status) {
  struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4");
  if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD) {
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    char length[24];
    snprintf(length, sizeof length, "%zu", evbuffer_get_length(body));
    evhttp_add_header(headers, "Content-Length", length);
    evbuffer_drain(body, evbuffer_get_length(body));
  }
  evhttp_send_reply(request, status, NULL, NULL);
}

static void on_other_path(struct evhttp_request *request, void *unused) {
  (void)unused;
  evbuffer_add_printf(evhttp_request_get_output_buffer(request), "not found\n");
  send_text(request, HTTP_NOTFOUND);
}

static void on_metrics(struct evhttp_request *request, void *server) {
  write_metrics(server, evhttp_request_get_output_buffer(request));
  send_text(request, HTTP_OK);
}

static void on_health(struct evhttp_request *request, void *server) {
  bool is_stopping = ((const Server *)server)->is_stopping;
  evbuffer_add_printf(evhttp_request_get_output_buffer(request),
                      is_stopping ? "stopping\n" : "ok\n");
  send_text(request, is_stopping ? HTTP_SERVUNAVAIL : HTTP_OK);
}

void metrics_open(Server *server) {
  if (!*server->settings.metrics.host) return;
  server->metrics_listener = listeners_bind(server, &server->settings.metrics, "metrics", NULL);
  struct evhttp *http = server->http = evhttp_new(server->events);
  if (!http || !evhttp_bind_listener(http, server->metrics_listener) ||
      evhttp_set_cb(http, "/metrics", on_metrics, server) ||
      evhttp_set_cb(http, "/health", on_health, server)) {
    errx(1, "cannot serve metrics");
  }
  evhttp_set_gencb(http, on_other_path, NULL);
  evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  evhttp_set_timeout(http, HTTP_TIMEOUT_SECONDS);
  evhttp_set_max_headers_size(http, HTTP_REQUEST_LIMIT_BYTES);
  evhttp_set_max_body_size(http, HTTP_REQUEST_LIMIT_BYTES);
}

void metrics_close(Server *server) {
  if (server->http) evhttp_free(server->http);
}
