// Where a server listens: `unix:PATH`, `HOST:PORT` or `[IPV6]:PORT`.
#pragma once

#include <netdb.h>
#include <sys/un.h>

#include "base/attributes.h"

typedef struct SocketAddress {
  bool is_unix;
  struct sockaddr_un socket;
  char host[256];
  char port[8];
} SocketAddress;

bool address_parse(const char *text, SocketAddress *address) MUST_CHECK;

// For a TCP address. NULL if the host is unknown; otherwise free it with freeaddrinfo().
struct addrinfo *address_resolve(const SocketAddress *address);

// The user of that name or number; or (uid_t)-1.
uid_t address_find_user(const char *name);
