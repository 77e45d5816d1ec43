#include "remote/connection.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "model/runtime.h"
#include "platform/sockets.h"
#include "remote/address.h"
#include "remote/openssl.h"
#include "remote/tls.h"
#include "vm/jit/compile_queue.h"

enum { TRANSFER_BYTES = 8 << 10, LOOK_INTERVAL_MILLISECONDS = 10 };

int64_t connection_clock_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// Closing the last state waits for the compile thread. So this waits in short spells, and looks
// between them whether it has been told to end.
static bool wait_for(const Connection *connection, short events) {
  for (int64_t left; (left = connection->deadline - connection_clock_milliseconds()) > 0;) {
    struct pollfd wanted = {connection->descriptor, events};
    if (poll(&wanted, 1, (int)MINIMUM(left, LOOK_INTERVAL_MILLISECONDS)) > 0) return true;
    if (compile_queue_is_ending()) break;
  }
  return false;
}

static Fallback send_raw(const Connection *connection, const char *bytes, size_t size_bytes) {
  while (size_bytes) {
    ssize_t count = send(connection->descriptor, bytes, size_bytes, MSG_NOSIGNAL);
    if (count >= 0) {
      bytes += count;
      size_bytes -= (size_t)count;
    } else if (errno != EAGAIN) {
      return COUNTER_FALLBACK_LOST;
    } else if (!wait_for(connection, POLLOUT)) {
      return COUNTER_FALLBACK_SLOW;
    }
  }
  return FALLBACK_NONE;
}

static Fallback receive_raw(const Connection *connection, void *bytes, size_t room_bytes,
                            ssize_t *count) {
  while ((*count = recv(connection->descriptor, bytes, room_bytes, 0)) < 0 && errno == EAGAIN) {
    if (!wait_for(connection, POLLIN)) return COUNTER_FALLBACK_SLOW;
  }
  return *count > 0 ? FALLBACK_NONE : COUNTER_FALLBACK_LOST;
}

// Does the work on the socket that a call of the TLS layer has left, given its result.
static Fallback serve_tls(const Connection *connection, int result) {
  char bytes[TRANSFER_BYTES];
  Fallback fallback = FALLBACK_NONE;
  ssize_t count;
  while (fallback == FALLBACK_NONE &&
         (count = tls_take_output(connection->tls, bytes, sizeof bytes)) > 0) {
    fallback = send_raw(connection, bytes, (size_t)count);
  }
  if (result == TLS_FAILED) return COUNTER_FALLBACK_UNTRUSTED;
  if (fallback != FALLBACK_NONE || result != TLS_WANTS_INPUT) return fallback;
  fallback = receive_raw(connection, bytes, sizeof bytes, &count);
  if (fallback != FALLBACK_NONE) return fallback;
  bool is_taken = tls_give_input(connection->tls, bytes, (size_t)count) == count;
  return is_taken ? FALLBACK_NONE : COUNTER_FALLBACK_OUT_OF_MEMORY;
}

Fallback connection_send(Connection *connection, const void *bytes, size_t size_bytes) {
  counter_add(COUNTER_REMOTE_SENT_BYTES, size_bytes);
  if (!connection->tls) return send_raw(connection, bytes, size_bytes);
  Fallback fallback = FALLBACK_NONE;
  for (int result = TLS_WANTS_INPUT; result == TLS_WANTS_INPUT && fallback == FALLBACK_NONE;) {
    result = tls_write(connection->tls, bytes, size_bytes);
    fallback = serve_tls(connection, result);
  }
  return fallback;
}

Fallback connection_receive(Connection *connection, void *bytes, size_t size_bytes) {
  for (size_t at = 0; at < size_bytes;) {
    ssize_t count;
    Fallback fallback;
    if (connection->tls) {
      count = tls_read(connection->tls, (char *)bytes + at, size_bytes - at);
      fallback = serve_tls(connection, (int)count);
    } else {
      fallback = receive_raw(connection, (char *)bytes + at, size_bytes - at, &count);
    }
    if (fallback != FALLBACK_NONE) return fallback;
    at += (size_t)count;
  }
  return FALLBACK_NONE;
}

static Fallback dial(Connection *connection, const struct sockaddr *to, socklen_t size_bytes) {
  connection_close(connection);
  runtime_lock(LOCK_REMOTE);
  int descriptor = socket(to->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  struct stat status;
  connection->is_open = descriptor >= 0 && fstat(descriptor, &status) == 0;
  connection->descriptor = descriptor;
  if (connection->is_open) connection->inode = status.st_ino;
  runtime_unlock(LOCK_REMOTE);
  if (descriptor < 0) return COUNTER_FALLBACK_ABSENT;

  if (connect(descriptor, to, size_bytes) == 0) return FALLBACK_NONE;
  if (errno == EAGAIN) return COUNTER_FALLBACK_BUSY;
  if (errno != EINPROGRESS) return COUNTER_FALLBACK_ABSENT;
  if (!wait_for(connection, POLLOUT)) return COUNTER_FALLBACK_SLOW;
  int error = 0;
  getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
  return error ? COUNTER_FALLBACK_ABSENT : FALLBACK_NONE;
}

static Fallback open_unix(Connection *connection, const SocketAddress *address) {
  Fallback fallback = dial(connection, (const void *)&address->socket, sizeof address->socket);
  if (fallback != FALLBACK_NONE) return fallback;
  const char *named = runtime.options.jit_server.user;
  uid_t peer = socket_peer_user(connection->descriptor);
  bool is_trusted = *named ? peer == address_find_user(named) : peer == geteuid() || peer == 0;
  return is_trusted && peer != (uid_t)-1 ? FALLBACK_NONE : COUNTER_FALLBACK_UNTRUSTED;
}

static Fallback open_tcp(Connection *connection, const SocketAddress *address) {
  Fallback fallback = COUNTER_FALLBACK_ABSENT;
  struct addrinfo *found = address_resolve(address);
  for (struct addrinfo *at = found; at && fallback == COUNTER_FALLBACK_ABSENT; at = at->ai_next) {
    fallback = dial(connection, at->ai_addr, at->ai_addrlen);
  }
  if (found) freeaddrinfo(found);
  if (fallback != FALLBACK_NONE) return fallback;
  setsockopt(connection->descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  if (!compile_queue_is_own_thread()) openssl_load();
  connection->tls = tls_open(address->host);
  if (!connection->tls) return COUNTER_FALLBACK_MISCONFIGURED;
  for (int result = TLS_WANTS_INPUT; result == TLS_WANTS_INPUT && fallback == FALLBACK_NONE;) {
    result = tls_handshake(connection->tls);
    fallback = serve_tls(connection, result);
  }
  return fallback;
}

Fallback connection_open(Connection *connection, const char *address) {
  SocketAddress parsed;
  if (!address_parse(address, &parsed)) return COUNTER_FALLBACK_MISCONFIGURED;
  return parsed.is_unix ? open_unix(connection, &parsed) : open_tcp(connection, &parsed);
}

bool connection_is_open(const Connection *connection) {
  struct stat status;
  return connection->is_open && fstat(connection->descriptor, &status) == 0 &&
         S_ISSOCK(status.st_mode) && status.st_ino == connection->inode;
}

void connection_drop_socket(Connection *connection) {
  runtime_lock(LOCK_REMOTE);
  if (connection_is_open(connection)) close(connection->descriptor);
  connection->is_open = false;
  runtime_unlock(LOCK_REMOTE);
}

void connection_close(Connection *connection) {
  connection_drop_socket(connection);
  if (connection->tls && tls_close(connection->tls)) connection->tls = NULL;
}
