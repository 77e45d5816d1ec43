// Who is at the other end of a Unix socket, and who may be. A compile server and its client each
// ask before they trust the other, and so do a program and its debugger.
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include "platform/hints.h"

// The user as the kernel knows it, so the peer cannot lie; or (uid_t)-1.
uid_t socket_peer_user(int descriptor);

// The process likewise, by its id in our namespace; or 0.
pid_t socket_peer_process(int descriptor);

// Like bind(), but the file has mode 0600 from its first moment.
bool socket_bind_privately(int descriptor, const struct sockaddr_un *address) MUST_CHECK;

// Like accept(), but the connection does not block and is closed by exec().
int socket_accept(int listener);
