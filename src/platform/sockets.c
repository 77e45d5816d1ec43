#include "platform/sockets.h"

#include <sys/socket.h>
#include <sys/stat.h>

static struct ucred peer_of(int descriptor) {
  struct ucred peer;
  socklen_t size_bytes = sizeof peer;
  bool is_known = getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size_bytes) == 0;
  return is_known ? peer : (struct ucred){.uid = (uid_t)-1};
}

uid_t socket_peer_user(int descriptor) { return peer_of(descriptor).uid; }
pid_t socket_peer_process(int descriptor) { return peer_of(descriptor).pid; }

// Linux gives the file the socket's own mode. The umask would do too, but it is the whole
// process's.
bool socket_bind_privately(int descriptor, const struct sockaddr_un *address) {
  return fchmod(descriptor, S_IRUSR | S_IWUSR) == 0 &&
         bind(descriptor, (const struct sockaddr *)address, sizeof *address) == 0;
}

int socket_accept(int listener) {
  return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}
