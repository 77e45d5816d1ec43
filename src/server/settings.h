// The server's command line.
#pragma once

#include "remote/address.h"

enum { LISTENER_LIMIT = 8, ALLOWED_USER_LIMIT = 64 };

typedef struct Settings {
  SocketAddress listen[LISTENER_LIMIT];
  size_t listen_count;
  SocketAddress metrics;  // with an empty host if there is none
  uid_t allowed_users[ALLOWED_USER_LIMIT];
  size_t allowed_user_count;
  const char *tls_ca;  // the three are all set if any address is TCP
  const char *tls_certificate;
  const char *tls_key;
  const char *cache_file;
  size_t cache_limit_bytes;
  size_t memory_limit_bytes;
  size_t session_memory_limit_bytes;
  size_t scratch_limit_bytes;
  size_t compile_limit_milliseconds;
  size_t session_limit;
  size_t thread_count;
  size_t idle_seconds;
} Settings;

// Exits after --help, --version or a bad option.
void settings_read(Settings *settings, int count, char **arguments);
