#include "remote/tls.h"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/memory.h"
#include "model/runtime.h"

// clang-format off
#define OPENSSL_FUNCTIONS(X) \
  X(OPENSSL_init_ssl) X(TLS_client_method) X(SSL_CTX_new) X(SSL_CTX_free) X(SSL_CTX_ctrl) \
  X(SSL_CTX_load_verify_file) X(SSL_CTX_use_certificate_chain_file) X(SSL_CTX_use_PrivateKey_file) \
  X(SSL_CTX_set_default_passwd_cb_userdata) X(SSL_CTX_set_verify) X(SSL_CTX_get0_param) X(X509_VERIFY_PARAM_set_flags) X(SSL_new) X(SSL_free) \
  X(SSL_set1_host) X(SSL_set_bio) X(SSL_connect) X(SSL_read) X(SSL_write) X(SSL_get_error) \
  X(BIO_new) X(BIO_s_mem) X(BIO_read) X(BIO_write) X(ERR_clear_error)
// clang-format on

struct Tls {
#define AS_FIELD(name) __typeof__(name) *name;
  OPENSSL_FUNCTIONS(AS_FIELD)
#undef AS_FIELD
  SSL *ssl;
  BIO *input;  // both belong to `ssl`
  BIO *output;
};

static bool load_library(Tls *tls) {
  void *library = dlopen("libssl.so.3", RTLD_NOW | RTLD_NODELETE);
  if (!library) return false;
  bool is_whole = true;
#define AS_LOOKUP(name) is_whole &= (tls->name = dlsym(library, #name)) != NULL;
  OPENSSL_FUNCTIONS(AS_LOOKUP)
#undef AS_LOOKUP
  dlclose(library);
  // The compile thread may be inside OpenSSL while the process exits.
  return is_whole && tls->OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);
}

// The files are read for each session, so renewed certificates need no restart.
static bool configure(const Tls *tls, SSL_CTX *context) {
  const JitServerOptions *options = &runtime.options.jit_server;
  tls->SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
  // Trust ends at the configured authority, even if that is an intermediate one.
  tls->X509_VERIFY_PARAM_set_flags(tls->SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  // With no passphrase at all, OpenSSL would ask for one at the host's terminal.
  tls->SSL_CTX_set_default_passwd_cb_userdata(context, "");
  return tls->SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, NULL) &&
         tls->SSL_CTX_load_verify_file(context, options->ca) &&
         tls->SSL_CTX_use_certificate_chain_file(context, options->certificate) == 1 &&
         tls->SSL_CTX_use_PrivateKey_file(context, options->key, SSL_FILETYPE_PEM) == 1;
}

static bool start(Tls *tls, const char *host) {
  if (!load_library(tls)) return false;
  SSL_CTX *context = tls->SSL_CTX_new(tls->TLS_client_method());
  if (context && configure(tls, context)) tls->ssl = tls->SSL_new(context);
  tls->SSL_CTX_free(context);
  if (tls->ssl) {
    tls->input = tls->BIO_new(tls->BIO_s_mem());
    tls->output = tls->BIO_new(tls->BIO_s_mem());
    tls->SSL_set_bio(tls->ssl, tls->input, tls->output);
  }
  bool is_ready = tls->input && tls->output && tls->SSL_set1_host(tls->ssl, host);
  tls->ERR_clear_error();
  return is_ready;
}

Tls *tls_open(const char *host) {
  Tls *tls = memory_allocate(MEMORY_CODE, sizeof *tls);
  if (!tls) return NULL;
  runtime_lock(LOCK_REMOTE);
  bool is_ready = start(tls, host);
  runtime_unlock(LOCK_REMOTE);
  if (is_ready) return tls;
  tls_close(tls);
  return NULL;
}

void tls_close(Tls *tls) {
  runtime_lock(LOCK_REMOTE);
  if (tls->ssl) tls->SSL_free(tls->ssl);
  runtime_unlock(LOCK_REMOTE);
  memory_free(MEMORY_CODE, tls, sizeof *tls);
}

// In eager mode the thread's queue of errors is the host's too: neither may see the other's.
static void enter(const Tls *tls) {
  runtime_lock(LOCK_REMOTE);
  tls->ERR_clear_error();
}

static int leave(const Tls *tls, int result) {
  if (result <= 0) {
    bool wants_input = tls->SSL_get_error(tls->ssl, result) == SSL_ERROR_WANT_READ;
    result = wants_input ? TLS_WANTS_INPUT : TLS_FAILED;
    tls->ERR_clear_error();
  }
  runtime_unlock(LOCK_REMOTE);
  return result;
}

int tls_handshake(Tls *tls) {
  enter(tls);
  return leave(tls, tls->SSL_connect(tls->ssl));
}

int tls_read(Tls *tls, void *bytes, size_t size_bytes) {
  enter(tls);
  return leave(tls, tls->SSL_read(tls->ssl, bytes, (int)size_bytes));
}

int tls_write(Tls *tls, const void *bytes, size_t size_bytes) {
  enter(tls);
  return leave(tls, tls->SSL_write(tls->ssl, bytes, (int)size_bytes));
}

int tls_take_output(Tls *tls, void *bytes, size_t size_bytes) {
  runtime_lock(LOCK_REMOTE);
  int count = tls->BIO_read(tls->output, bytes, (int)size_bytes);
  runtime_unlock(LOCK_REMOTE);
  return count;
}

int tls_give_input(Tls *tls, const void *bytes, size_t size_bytes) {
  runtime_lock(LOCK_REMOTE);
  int count = tls->BIO_write(tls->input, bytes, (int)size_bytes);
  runtime_unlock(LOCK_REMOTE);
  return count;
}
