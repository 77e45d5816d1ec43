#include "remote/address.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>

static bool copy_text(char *to, size_t room_bytes, const char *from, size_t length) {
  if (!length || length >= room_bytes) return false;
  memcpy(to, from, length);
  return true;
}

static bool is_number(const char *text) { return *text && !text[strspn(text, "0123456789")]; }

bool address_parse(const char *text, SocketAddress *address) {
  static const char prefix[] = "unix:";
  *address = (SocketAddress){.is_unix = strncmp(text, prefix, strlen(prefix)) == 0,
                             .socket.sun_family = AF_UNIX};
  if (address->is_unix) {
    const char *path = text + strlen(prefix);
    return copy_text(address->socket.sun_path, sizeof address->socket.sun_path, path, strlen(path));
  }
  const char *colon = strrchr(text, ':');
  if (!colon || !is_number(colon + 1) || strtoul(colon + 1, NULL, 10) > UINT16_MAX) return false;
  size_t bracket = text[0] == '[' && colon[-1] == ']';
  size_t host_length = (size_t)(colon - text) - 2 * bracket;
  return copy_text(address->host, sizeof address->host, text + bracket, host_length) &&
         copy_text(address->port, sizeof address->port, colon + 1, strlen(colon + 1));
}

struct addrinfo *address_resolve(const SocketAddress *address) {
  struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *found;
  return getaddrinfo(address->host, address->port, &hints, &found) == 0 ? found : NULL;
}

uid_t address_find_user(const char *name) {
  if (is_number(name)) return (uid_t)MINIMUM(strtoul(name, NULL, 10), (uid_t)-1);
  struct passwd entry, *found;
  char room[4096];
  return getpwnam_r(name, &entry, room, sizeof room, &found) || !found ? (uid_t)-1 : found->pw_uid;
}
