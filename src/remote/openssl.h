// OpenSSL as the client of a compile server uses it: loaded when first wanted, and shared with a
// host that may use it too. The host must not be able to tell. So all our calls are made between
// openssl_enter() and openssl_leave(), which give three guarantees:
//   - the calling thread's queue of errors is set aside, and comes back untouched;
//   - OpenSSL does not clean up, at exit or at the host's call, while we are inside it;
//   - fork() never copies one of OpenSSL's own locks while we have it, since we hold LOCK_REMOTE.
#pragma once

#define OPENSSL_SUPPRESS_DEPRECATED  // for ERR_get_state(), which has no successor in OpenSSL 3.0
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/attributes.h"

// clang-format off
#define OPENSSL_FUNCTIONS(X) \
  X(OPENSSL_init_crypto) X(OPENSSL_init_ssl) X(OPENSSL_atexit) X(OPENSSL_thread_stop) \
  X(ERR_get_state) X(ERR_clear_error) X(TLS_client_method) X(SSL_CTX_new) X(SSL_CTX_free) \
  X(SSL_CTX_ctrl) X(SSL_CTX_load_verify_file) X(SSL_CTX_use_certificate_chain_file) \
  X(SSL_CTX_use_PrivateKey_file) X(SSL_CTX_set_default_passwd_cb_userdata) X(SSL_CTX_set_verify) \
  X(SSL_CTX_get0_param) X(X509_VERIFY_PARAM_set_flags) X(SSL_new) X(SSL_free) X(SSL_set1_host) \
  X(SSL_set_bio) X(SSL_connect) X(SSL_read) X(SSL_write) X(SSL_get_error) \
  X(BIO_new) X(BIO_s_mem) X(BIO_read) X(BIO_write)
// clang-format on

typedef struct OpenSslFunctions {
#define AS_FIELD(name) __typeof__(name) *name;
  OPENSSL_FUNCTIONS(AS_FIELD)
#undef AS_FIELD
} OpenSslFunctions;

// Loads and initialises OpenSSL, unless that has been done. It is not for the compile thread, which
// could be doing so while the host is already on its way out. The caller holds no runtime lock.
void openssl_load(void);

// NULL if OpenSSL is not loaded, has ended or lacks memory. Otherwise the thread's queue of errors
// is empty, and openssl_leave() must follow.
const OpenSslFunctions *openssl_enter(void) MUST_CHECK;
void openssl_leave(void);

// Whether the process is exiting, or the host has called OPENSSL_cleanup(). That is for good.
bool openssl_has_ended(void);
