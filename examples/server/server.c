// An HTTP server that gives each request a clean, warm Lua state, with limits. states.c is the part
// that uses Apolune.
//
//   cc -O2 server.c states.c $(pkg-config --cflags --libs apolune libevent) -o server
//   ./server . 8080 &
//   curl localhost:8080/order -d '{"customer": " ada ", "items": [{"name": "tea", "count": 2}]}'
//   curl localhost:8080/primes/1000000000
//
// SIGUSR1 makes it read rules.lua again, and SIGHUP app.lua. It listens only on the loopback
// address.
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <lauxlib.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "states.h"

enum { BODY_LIMIT_BYTES = 1 << 20, HEADER_LIMIT_BYTES = 16 << 10 };

// ---- Requests ----

typedef struct Exchange {
  struct evhttp_request *request;
  int status;
} Exchange;

// A state with a memory limit may refuse even to push a string, so all of this runs protected.
static int call_handler(lua_State *L) {
  Exchange *exchange = lua_touserdata(L, 1);
  struct evbuffer *body = evhttp_request_get_input_buffer(exchange->request);
  lua_getfield(L, LUA_REGISTRYINDEX, HANDLER_KEY);
  lua_pushstring(L, evhttp_request_get_uri(exchange->request));
  lua_pushlstring(L, (const char *)evbuffer_pullup(body, -1), evbuffer_get_length(body));
  lua_call(L, 2, 2);
  lua_Integer status = lua_tointeger(L, -2);
  size_t length;
  const char *text = lua_tolstring(L, -1, &length);
  if (status < 200 || status > 599 || !text) return luaL_error(L, "the handler gave no reply");
  if (evbuffer_add(evhttp_request_get_output_buffer(exchange->request), text, length) == 0) {
    exchange->status = (int)status;
  }
  return 0;
}

// A script chooses its message, and must not be able to forge a line of the log with it.
static void log_error(const char *message) {
  for (; *message; message++) fputc((unsigned char)*message < ' ' ? ' ' : *message, stderr);
  fputc('\n', stderr);
}

static void serve(struct evhttp_request *request, void *unused) {
  (void)unused;
  Exchange exchange = {request, HTTP_SERVUNAVAIL};
  lua_State *L = states_take();
  if (L) {
    lua_pushcfunction(L, call_handler);
    lua_pushlightuserdata(L, &exchange);
    if (lua_pcall(L, 1, 0, 0)) {
      log_error(lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1)
                                               : "an error that is no string");
      lua_pop(L, 1);
      exchange.status = HTTP_INTERNAL;
    }
    states_give_back(L);
  }
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "application/json");
  evhttp_send_reply(request, exchange.status, NULL, NULL);
}

// ---- The loop ----

static void on_signal(evutil_socket_t number, short what, void *base) {
  (void)what;
  if (number == SIGHUP) {
    states_reload_app();
  } else if (number == SIGUSR1) {
    states_reload_rules();
  } else {
    event_base_loopbreak(base);
  }
}

static bool listen_on(struct evhttp *http, const char *port) {
  struct evhttp_bound_socket *bound =
      evhttp_bind_socket_with_handle(http, "127.0.0.1", (uint16_t)strtol(port, NULL, 10));
  struct sockaddr_in address = {0};
  socklen_t size = sizeof address;
  if (!bound ||
      getsockname(evhttp_bound_socket_get_fd(bound), (struct sockaddr *)&address, &size)) {
    perror("cannot listen");
    return false;
  }
  printf("listening on port %d\n", ntohs(address.sin_port));
  return true;
}

static bool run_loop(struct event_base *base, struct evhttp *http, const char *port) {
  static const int numbers[] = {SIGHUP, SIGUSR1, SIGINT, SIGTERM};
  enum { SIGNAL_COUNT = sizeof numbers / sizeof *numbers };
  struct event *signals[SIGNAL_COUNT];
  bool is_ready = true;
  for (int i = 0; i < SIGNAL_COUNT; i++) {
    signals[i] = evsignal_new(base, numbers[i], on_signal, base);
    is_ready = is_ready && signals[i] && event_add(signals[i], NULL) == 0;
  }
  evhttp_set_max_body_size(http, BODY_LIMIT_BYTES);
  evhttp_set_max_headers_size(http, HEADER_LIMIT_BYTES);
  evhttp_set_gencb(http, serve, NULL);
  bool has_served = is_ready && listen_on(http, port) && event_base_dispatch(base) == 0;
  for (int i = 0; i < SIGNAL_COUNT; i++) {
    if (signals[i]) event_free(signals[i]);
  }
  return has_served;
}

int main(int argc, char **argv) {
  bool is_resident = argc == 4 && strcmp(argv[3], "--resident") == 0;
  if (argc != 3 && !is_resident) {
    fputs("usage: server FOLDER PORT [--resident]\nPort 0 means any that is free.\n", stderr);
    return 2;
  }
  signal(SIGPIPE, SIG_IGN);
  setvbuf(stdout, NULL, _IOLBF, 0);
  struct event_base *base = event_base_new();
  struct evhttp *http = base ? evhttp_new(base) : NULL;
  bool has_served = http && states_open(argv[1], is_resident) && run_loop(base, http, argv[2]);
  states_close();
  if (http) evhttp_free(http);
  if (base) event_base_free(base);
  return has_served ? EXIT_SUCCESS : EXIT_FAILURE;
}
