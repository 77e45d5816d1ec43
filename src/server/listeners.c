// The sockets that clients reach, and who may come in by them.
#include <errno.h>
#include <event2/bufferevent_ssl.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "platform/commands/command_line.h"
#include "platform/sockets.h"
#include "server/server.h"

enum { WARNING_INTERVAL_SECONDS = 60, HOST_TEXT_BYTES = 128, PORT_TEXT_BYTES = 8 };

static void accept_unix(struct evconnlistener *listener, evutil_socket_t descriptor,
                        struct sockaddr *from, int from_bytes, void *argument) {
  (void)listener, (void)from, (void)from_bytes;
  Server *server = argument;
  uid_t user = socket_peer_user(descriptor);
  Ending refusal = ENDING_UNTRUSTED;
  for (size_t i = 0; i < server->settings.allowed_user_count; i++) {
    if (server->settings.allowed_users[i] == user) refusal = ENDING_NONE;
  }
  char peer[32];
  snprintf(peer, sizeof peer, "user %u", user);
  struct bufferevent *stream =
      bufferevent_socket_new(server->events, descriptor, BEV_OPT_CLOSE_ON_FREE);
  if (stream) {
    session_start(server, stream, peer, refusal);
  } else {
    close(descriptor);
  }
}

// No byte reaches the session before the handshake has verified the client.
static void accept_tcp(struct evconnlistener *listener, evutil_socket_t descriptor,
                       struct sockaddr *from, int from_bytes, void *argument) {
  (void)listener;
  Server *server = argument;
  char peer[HOST_TEXT_BYTES] = "";
  getnameinfo(from, (socklen_t)from_bytes, peer, sizeof peer, NULL, 0, NI_NUMERICHOST);
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  SSL *ssl = SSL_new(server->tls);
  // Deferred, or a handshake that fails could call back while the session is being started.
  int options = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS;
  struct bufferevent *stream =
      ssl ? bufferevent_openssl_socket_new(server->events, descriptor, ssl,
                                           BUFFEREVENT_SSL_ACCEPTING, options)
          : NULL;
  if (stream) {
    session_start(server, stream, peer, ENDING_NONE);
  } else {
    close(descriptor);
  }
}

const char *listeners_tls_refusal(struct bufferevent *stream) {
  const char *refusal = NULL;
  for (unsigned long error; (error = bufferevent_get_openssl_error(stream));) {
    if (ERR_GET_LIB(error) == ERR_LIB_SSL) refusal = ERR_reason_error_string(error);
  }
  return refusal;
}

// The server is out of descriptors, most likely. The connection stays in the backlog, so trying
// again at once would spin: the listener rests until the next tick. The time of the last warning is
// static because the HTTP server gives its listener's callbacks an argument of its own.
static void on_accept_error(struct evconnlistener *listener, void *unused) {
  (void)unused;
  static time_t warned_at;
  time_t now = time(NULL);
  if (labs(now - warned_at) >= WARNING_INTERVAL_SECONDS) {
    warn("cannot accept a connection");
    warned_at = now;
  }
  evconnlistener_disable(listener);
}

void listeners_resume(Server *server) {
  for (size_t i = 0; i < server->settings.listen_count; i++) {
    if (server->listeners[i]) evconnlistener_enable(server->listeners[i]);
  }
  if (server->metrics_listener) evconnlistener_enable(server->metrics_listener);
}

// A server that was killed leaves its socket behind. Any other file stays, and binding then fails.
static void remove_dead_socket(const struct sockaddr_un *address) {
  struct stat status;
  if (lstat(address->sun_path, &status) || !S_ISSOCK(status.st_mode)) return;
  int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  if (probe < 0) return;
  if (connect(probe, (const void *)address, sizeof *address) && errno == ECONNREFUSED) {
    unlink(address->sun_path);
  }
  close(probe);
}

static struct evconnlistener *bind_address(Server *server, const SocketAddress *address,
                                           const char *purpose, evconnlistener_cb on_accept) {
  unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
  struct evconnlistener *listener;
  if (address->is_unix) {
    const char *path = address->socket.sun_path;
    remove_dead_socket(&address->socket);
    // The check of the peer's user decides who comes in, not the mode.
    mode_t mask = umask(S_IXUSR | S_IXGRP | S_IXOTH);
    listener = evconnlistener_new_bind(server->events, on_accept, server, flags, SOMAXCONN,
                                       (const void *)&address->socket, sizeof address->socket);
    umask(mask);
    if (!listener) err(1, "cannot listen on unix:%s", path);
    warnx("%s on unix:%s", purpose, path);
    return listener;
  }
  struct addrinfo *found = address_resolve(address);
  if (!found) errx(1, "cannot find the host %s", address->host);
  listener = evconnlistener_new_bind(server->events, on_accept, server, flags, SOMAXCONN,
                                     found->ai_addr, (int)found->ai_addrlen);
  if (!listener) err(1, "cannot listen on %s:%s", address->host, address->port);
  // For port 0, the system has chosen one.
  char port[PORT_TEXT_BYTES] = "";
  getsockname(evconnlistener_get_fd(listener), found->ai_addr, &found->ai_addrlen);
  getnameinfo(found->ai_addr, found->ai_addrlen, NULL, 0, port, sizeof port, NI_NUMERICSERV);
  freeaddrinfo(found);
  warnx("%s on %s:%s", purpose, address->host, port);
  return listener;
}

struct evconnlistener *listeners_bind(Server *server, const SocketAddress *address,
                                      const char *purpose, evconnlistener_cb on_accept) {
  struct evconnlistener *listener = bind_address(server, address, purpose, on_accept);
  evconnlistener_set_error_cb(listener, on_accept_error);
  return listener;
}

void listeners_open(Server *server) {
  for (size_t i = 0; i < server->settings.listen_count; i++) {
    const SocketAddress *address = &server->settings.listen[i];
    if (!address->is_unix && !server->tls) certificates_open(server);
    server->listeners[i] =
        listeners_bind(server, address, "listening", address->is_unix ? accept_unix : accept_tcp);
  }
}

void listeners_close(Server *server) {
  for (size_t i = 0; i < server->settings.listen_count; i++) {
    const SocketAddress *address = &server->settings.listen[i];
    if (address->is_unix) unlink(address->socket.sun_path);
    evconnlistener_free(server->listeners[i]);
    server->listeners[i] = NULL;
  }
}
