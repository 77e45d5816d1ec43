// The client's side of TLS. It works on bytes in memory and never on the socket, so it cannot block
// or raise SIGPIPE. Every call fails unless OpenSSL has been loaded and has not ended; see
// openssl.h.
#pragma once

#include "base/attributes.h"

typedef struct Tls Tls;

enum { TLS_FAILED = -1, TLS_WANTS_INPUT = 0 };

// Accepts only a server whose certificate names `host`. NULL if OpenSSL or a file is unusable.
Tls *tls_open(const char *host);

// False, with nothing freed, if OpenSSL cannot be called.
bool tls_close(Tls *tls);

// Each gives a positive count, or one of the two constants. The handshake gives 1.
int tls_handshake(Tls *tls);
int tls_read(Tls *tls, void *bytes, size_t size_bytes);
int tls_write(Tls *tls, const void *bytes, size_t size_bytes);

// The encrypted bytes, to and from the socket. Each gives the count moved, or less than 1.
int tls_take_output(Tls *tls, void *bytes, size_t size_bytes);
int tls_give_input(Tls *tls, const void *bytes, size_t size_bytes);
