// The life of the compile server: it starts its parts, answers signals, and stops them in order.
#include <event2/thread.h>
#include <signal.h>

#include "platform/commands/command_line.h"
#include "platform/commands/malloc_tuning.h"
#include "server/guard.h"
#include "server/server.h"

enum { TICK_MICROSECONDS = 500 * 1000, KEPT_SCRATCH_BYTES = 128 << 10 };

static void on_tick(evutil_socket_t unused, short what, void *argument) {
  (void)unused, (void)what;
  Server *server = argument;
  sessions_end_idle(server);
  listeners_resume(server);
  // Scratch memory and the streams' buffers come from malloc, which keeps what is freed.
  if (server->has_freed) malloc_tuning_trim();
  server->has_freed = false;
}

// Jobs that have been received are still answered. The loop ends with the last stream.
static void on_stop(evutil_socket_t number, short what, void *argument) {
  (void)number, (void)what;
  Server *server = argument;
  if (server->is_stopping) return;
  warnx("stopping");
  server->is_stopping = true;
  listeners_close(server);
  sessions_end_all(server);
  if (!server->stream_count) event_base_loopbreak(server->events);
}

static void on_reload(evutil_socket_t number, short what, void *server) {
  (void)number, (void)what;
  certificates_reload(server);
}

static struct event *watch(Server *server, int number, event_callback_fn callback) {
  struct event *event = number ? evsignal_new(server->events, number, callback, server)
                               : event_new(server->events, -1, EV_PERSIST, callback, server);
  if (!event || event_add(event, number ? NULL : &(struct timeval){0, TICK_MICROSECONDS})) {
    errx(1, "not enough memory");
  }
  return event;
}

static void open_memory(Server *server) {
  const Settings *settings = &server->settings;
  malloc_tuning_limit_spare(KEPT_SCRATCH_BYTES);
  server->session_budget.limit_bytes = settings->memory_limit_bytes;
  persistent_open(&server->global, SIZE_MAX, NULL);
  if (!code_cache_open(&server->cache, &server->global, settings->cache_limit_bytes)) {
    errx(1, "not enough memory");
  }
  if (!settings->cache_file) return;
  const char *fault = code_cache_load(&server->cache, settings->cache_file);
  if (fault) warnx("cannot load all of %s: %s", settings->cache_file, fault);
  warnx("loaded %zu cache entries", server->cache.entry_count);
}

int server_run(const Settings *settings) {
  static Server server;
  server.settings = *settings;
  signal(SIGPIPE, SIG_IGN);
  // A reload that comes while the cache is loaded has nothing to do: the TLS files are read later.
  signal(SIGHUP, SIG_IGN);
  guard_install();
  guard_limit_time(server.settings.compile_limit_milliseconds);
  open_memory(&server);
  TAILQ_INIT(&server.sessions);
  if (evthread_use_pthreads() || !(server.events = event_base_new()))
    errx(1, "cannot start libevent");
  struct event *watches[] = {watch(&server, SIGTERM, on_stop), watch(&server, SIGINT, on_stop),
                             watch(&server, SIGHUP, on_reload), watch(&server, 0, on_tick)};
  listeners_open(&server);
  metrics_open(&server);
  pool_open(&server);
  warnx("ready");
  if (event_base_dispatch(server.events) < 0) errx(1, "the event loop failed");

  pool_close(&server);
  const char *path = server.settings.cache_file;
  const char *fault = path ? code_cache_save(&server.cache, path) : NULL;
  if (fault) warnx("cannot save %s: %s", path, fault);
  metrics_close(&server);
  for (size_t i = 0; i < COUNT_OF(watches); i++) event_free(watches[i]);
  event_base_free(server.events);
  SSL_CTX_free(server.tls);
  persistent_destroy(&server.global);
  warnx("stopped");
  return fault != NULL;
}
