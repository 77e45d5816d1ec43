#include "debugger/endpoint.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/named_path.h"
#include "platform/clock.h"
#include "platform/sockets.h"

enum { BACKLOG = 4, STREAM = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC };

// ---- Sockets that stay ours ----

static OwnSocket own(int descriptor) {
  struct stat status = {0};
  bool is_open = descriptor >= 0 && fstat(descriptor, &status) == 0;
  return (OwnSocket){is_open, descriptor, status.st_ino};
}

static bool is_still_open(OwnSocket *socket) {
  struct stat status;
  socket->is_open = socket->is_open && fstat(socket->descriptor, &status) == 0 &&
                    S_ISSOCK(status.st_mode) && status.st_ino == socket->inode;
  return socket->is_open;
}

static void close_own(OwnSocket *socket) {
  if (is_still_open(socket)) close(socket->descriptor);
  socket->is_open = false;
}

// ---- Listening ----

// False if the path is too long.
static bool fill_address(struct sockaddr_un *address) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  return named_path_expand(runtime.options.debug_socket, address->sun_path,
                           sizeof address->sun_path);
}

// Removes the socket of a process that has ended. A datagram socket finds that out without
// disturbing one that lives: it is refused for its type, and only a dead one refuses the
// connection.
static int clear_place(const struct sockaddr_un *address) {
  struct stat status;
  if (lstat(address->sun_path, &status) != 0) return 0;
  if (!S_ISSOCK(status.st_mode)) return EEXIST;
  int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (probe < 0) return errno;
  bool is_dead = connect(probe, (const void *)address, sizeof *address) && errno == ECONNREFUSED;
  close(probe);
  if (!is_dead) return EADDRINUSE;
  return unlink(address->sun_path) ? errno : 0;
}

int endpoint_listen(Endpoint *endpoint) {
  endpoint->next_attempt = clock_nanoseconds() + NANOSECONDS_PER_SECOND;
  struct sockaddr_un address;
  int error = fill_address(&address) ? clear_place(&address) : ENAMETOOLONG;
  if (error) return error;
  OwnSocket listener = own(socket(AF_UNIX, STREAM, 0));
  struct stat status;
  if (!listener.is_open || !socket_bind_privately(listener.descriptor, &address) ||
      listen(listener.descriptor, BACKLOG) != 0 || lstat(address.sun_path, &status) != 0) {
    error = errno;
    close_own(&listener);
    return error;
  }
  endpoint->listener = listener;
  endpoint->address = address;
  endpoint->file_owner = getpid();
  endpoint->file_inode = status.st_ino;
  return 0;
}

void endpoint_remove_file(const Endpoint *endpoint) {
  const char *path = endpoint->address.sun_path;
  struct stat status;
  if (endpoint->file_owner == getpid() && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) &&
      status.st_ino == endpoint->file_inode) {
    unlink(path);
  }
}

// ---- Waiting ----

static void close_bell(Endpoint *endpoint) {
  close_own(&endpoint->bell[0]);
  close_own(&endpoint->bell[1]);
}

static void silence_bell(Endpoint *endpoint) {
  OwnSocket *bell = endpoint->bell;
  if (is_still_open(&bell[0]) && is_still_open(&bell[1])) {
    for (char byte; recv(bell[0].descriptor, &byte, 1, 0) > 0;) continue;
    return;
  }
  close_bell(endpoint);
  int ends[2];
  if (socketpair(AF_UNIX, STREAM, 0, ends) != 0) return;
  bell[0] = own(ends[0]);
  bell[1] = own(ends[1]);
}

static struct pollfd wait_on(const OwnSocket *socket) {
  return (struct pollfd){socket->is_open ? socket->descriptor : -1, POLLIN};
}

void endpoint_prepare_wait(Endpoint *endpoint, struct pollfd waits[static ENDPOINT_WAIT_COUNT]) {
  silence_bell(endpoint);
  waits[0] = wait_on(&endpoint->bell[0]);
  waits[1] = wait_on(&endpoint->client);
  waits[2] = endpoint->cannot_accept ? (struct pollfd){-1} : wait_on(&endpoint->listener);
}

void endpoint_ring(Endpoint *endpoint) {
  if (is_still_open(&endpoint->bell[1])) send(endpoint->bell[1].descriptor, "", 1, MSG_NOSIGNAL);
}

// ---- The client ----

// A process that has lowered only its effective user could raise it again for the client.
static bool is_trusted(uid_t peer) { return peer == 0 || (peer == geteuid() && peer == getuid()); }

OwnSocket endpoint_accept(Endpoint *endpoint) {
  if (!is_still_open(&endpoint->listener)) {
    if (clock_nanoseconds() >= endpoint->next_attempt) endpoint_listen(endpoint);
    return (OwnSocket){0};
  }
  OwnSocket caller = own(socket_accept(endpoint->listener.descriptor));
  endpoint->cannot_accept = !caller.is_open && errno != EAGAIN;
  return caller;
}

bool endpoint_admit(Endpoint *endpoint, OwnSocket caller) {
  if (!caller.is_open) return false;
  if (endpoint->client.is_open || !is_trusted(socket_peer_user(caller.descriptor))) {
    close_own(&caller);
    return false;
  }
  endpoint->client = caller;
  return true;
}

bool endpoint_receive(Endpoint *endpoint) {
  OwnSocket *client = &endpoint->client;
  return !client->is_open ||
         (is_still_open(client) && packets_receive(&endpoint->input, client->descriptor));
}

bool endpoint_send(Endpoint *endpoint, Packet *packet) {
  if (is_still_open(&endpoint->client)) return packet_send(packet, endpoint->client.descriptor);
  byte_buffer_free(&packet->bytes);
  return false;
}

// Another thread may be in a poll() of the socket, which would keep it open for the client.
void endpoint_drop_client(Endpoint *endpoint) {
  close_own(&endpoint->client);
  byte_buffer_free(&endpoint->input);
  endpoint_ring(endpoint);
}

void endpoint_continue_in_child(Endpoint *endpoint) {
  close_bell(endpoint);
  close_own(&endpoint->listener);
  endpoint->next_attempt = 0;
  endpoint_drop_client(endpoint);
}
