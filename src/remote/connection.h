// A client's stream to a server that it has verified. Nothing waits past `deadline`, or long after
// the compile thread has been told to end, but for the lookup of a host name.
#pragma once

#include <sys/types.h>

#include "base/counters.h"

// Why a job is compiled locally: one of the counters `remote.fallback.*`.
typedef Counter Fallback;
#define FALLBACK_NONE COUNTER_COUNT

// All zeros is a closed connection.
typedef struct Connection {
  // These three change under LOCK_REMOTE, for the child of a fork().
  bool is_open;
  int descriptor;
  ino_t inode;
  struct Tls *tls;   // NULL on a Unix socket
  int64_t deadline;  // by connection_clock_milliseconds()
} Connection;

int64_t connection_clock_milliseconds(void);

// After any fallback, the caller closes the connection.
Fallback connection_open(Connection *connection, const char *address);
Fallback connection_send(Connection *connection, const void *bytes, size_t size_bytes);
Fallback connection_receive(Connection *connection, void *bytes, size_t size_bytes);

// A host may close every descriptor, as daemons do, and the number may then name another file. The
// connection then counts as closed.
bool connection_is_open(const Connection *connection);

// Says nothing to the server, so the child of a fork() can drop its copy.
void connection_drop_socket(Connection *connection);
void connection_close(Connection *connection);
