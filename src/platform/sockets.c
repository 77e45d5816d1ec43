#include "platform/sockets.h"

#include <sys/socket.h>

uid_t socket_peer_user(int descriptor) {
  struct ucred peer;
  socklen_t size_bytes = sizeof peer;
  return getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size_bytes) ? (uid_t)-1 : peer.uid;
}
