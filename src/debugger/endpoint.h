// The agent's sockets: the one that listens at --debug-socket, and the connection to its one
// client.
//
// A daemon may close every descriptor, and then open others under the same numbers. So each of ours
// is known by its inode too, and is checked before any use. One that has gone is opened again.
//
// The caller holds LOCK_DEBUGGER, unless a comment says otherwise.
#pragma once

#include <poll.h>
#include <sys/types.h>
#include <sys/un.h>

#include "debugger/packets.h"

typedef struct OwnSocket {
  bool is_open;
  int descriptor;
  ino_t inode;
} OwnSocket;

// All zeros is one that has not listened yet.
typedef struct Endpoint {
  OwnSocket listener;
  OwnSocket client;
  OwnSocket bell[2];  // a byte that is sent to the second ends a wait
  ByteBuffer input;
  bool cannot_accept;    // for lack of descriptors, so waiting for the listener would not block
  int64_t next_attempt;  // to listen
  struct sockaddr_un address;
  pid_t file_owner;  // the process that made the socket's file
  ino_t file_inode;
} Endpoint;

// Returns 0 or an errno, which is EADDRINUSE if another process listens there.
int endpoint_listen(Endpoint *endpoint);

enum { ENDPOINT_WAIT_COUNT = 3 };

// Lists what to poll() for.
void endpoint_prepare_wait(Endpoint *endpoint, struct pollfd waits[static ENDPOINT_WAIT_COUNT]);

// Ends such a poll(), or else the next.
void endpoint_ring(Endpoint *endpoint);

// Adds to `input` what the client has sent. False if there was a client, and it has gone.
bool endpoint_receive(Endpoint *endpoint) MUST_CHECK;

// Whoever is calling, for endpoint_admit(); it is not open if nobody is. If the endpoint is not
// listening, this tries to now and then.
OwnSocket endpoint_accept(Endpoint *endpoint);

// Makes the caller the client, and returns true, if there is none and the caller is no other user.
// Otherwise it turns the caller away.
bool endpoint_admit(Endpoint *endpoint, OwnSocket caller);

// Frees the packet. False if there is no client, or it is of no more use.
bool endpoint_send(Endpoint *endpoint, Packet *packet) MUST_CHECK;

void endpoint_drop_client(Endpoint *endpoint);

// Closes the copies that a fork() has made of its parent's sockets.
void endpoint_continue_in_child(Endpoint *endpoint);

// For the end of the process. It needs no lock.
void endpoint_remove_file(const Endpoint *endpoint);
