// Who is at the other end of a Unix socket. A compile server and its client each ask before they
// trust the other.
#pragma once

#include <sys/types.h>

// The user as the kernel knows it, so the peer cannot lie; or (uid_t)-1.
uid_t socket_peer_user(int descriptor);
