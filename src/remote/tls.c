#include "remote/tls.h"

#include "base/memory.h"
#include "model/runtime.h"
#include "remote/openssl.h"

struct Tls {
  SSL *ssl;
  BIO *input;  // both belong to `ssl`
  BIO *output;
};

// The files are read for each session, so renewed certificates need no restart.
static bool configure(const OpenSslFunctions *openssl, SSL_CTX *context) {
  const JitServerOptions *options = &runtime.options.jit_server;
  openssl->SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
  // Trust ends at the configured authority, even if that is an intermediate one.
  openssl->X509_VERIFY_PARAM_set_flags(openssl->SSL_CTX_get0_param(context),
                                       X509_V_FLAG_PARTIAL_CHAIN);
  // With no passphrase at all, OpenSSL would ask for one at the host's terminal.
  openssl->SSL_CTX_set_default_passwd_cb_userdata(context, "");
  return openssl->SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, NULL) &&
         openssl->SSL_CTX_load_verify_file(context, options->ca) &&
         openssl->SSL_CTX_use_certificate_chain_file(context, options->certificate) == 1 &&
         openssl->SSL_CTX_use_PrivateKey_file(context, options->key, SSL_FILETYPE_PEM) == 1;
}

static bool start(const OpenSslFunctions *openssl, Tls *tls, const char *host) {
  SSL_CTX *context = openssl->SSL_CTX_new(openssl->TLS_client_method());
  if (context && configure(openssl, context)) tls->ssl = openssl->SSL_new(context);
  openssl->SSL_CTX_free(context);
  if (!tls->ssl) return false;
  tls->input = openssl->BIO_new(openssl->BIO_s_mem());
  tls->output = openssl->BIO_new(openssl->BIO_s_mem());
  openssl->SSL_set_bio(tls->ssl, tls->input, tls->output);
  return tls->input && tls->output && openssl->SSL_set1_host(tls->ssl, host);
}

static void destroy(const OpenSslFunctions *openssl, Tls *tls) {
  openssl->SSL_free(tls->ssl);
  memory_free(MEMORY_CODE, tls, sizeof *tls);
}

Tls *tls_open(const char *host) {
  const OpenSslFunctions *openssl = openssl_enter();
  if (!openssl) return NULL;
  Tls *tls = memory_allocate(MEMORY_CODE, sizeof *tls);
  if (tls && !start(openssl, tls, host)) {
    destroy(openssl, tls);
    tls = NULL;
  }
  openssl_leave();
  return tls;
}

bool tls_close(Tls *tls) {
  const OpenSslFunctions *openssl = openssl_enter();
  if (!openssl) return false;
  destroy(openssl, tls);
  openssl_leave();
  return true;
}

// Turns what OpenSSL returned into a count or one of our two constants.
static int leave_with(const OpenSslFunctions *openssl, const Tls *tls, int result) {
  if (result <= 0) {
    bool wants_input = openssl->SSL_get_error(tls->ssl, result) == SSL_ERROR_WANT_READ;
    result = wants_input ? TLS_WANTS_INPUT : TLS_FAILED;
  }
  openssl_leave();
  return result;
}

int tls_handshake(Tls *tls) {
  const OpenSslFunctions *openssl = openssl_enter();
  if (!openssl) return TLS_FAILED;
  return leave_with(openssl, tls, openssl->SSL_connect(tls->ssl));
}

int tls_read(Tls *tls, void *bytes, size_t size_bytes) {
  const OpenSslFunctions *openssl = openssl_enter();
  if (!openssl) return TLS_FAILED;
  return leave_with(openssl, tls, openssl->SSL_read(tls->ssl, bytes, (int)size_bytes));
}

int tls_write(Tls *tls, const void *bytes, size_t size_bytes) {
  const OpenSslFunctions *openssl = openssl_enter();
  if (!openssl) return TLS_FAILED;
  return leave_with(openssl, tls, openssl->SSL_write(tls->ssl, bytes, (int)size_bytes));
}

int tls_take_output(Tls *tls, void *bytes, size_t size_bytes) {
  const OpenSslFunctions *openssl = openssl_enter();
  if (!openssl) return TLS_FAILED;
  int count = openssl->BIO_read(tls->output, bytes, (int)size_bytes);
  openssl_leave();
  return count;
}

int tls_give_input(Tls *tls, const void *bytes, size_t size_bytes) {
  const OpenSslFunctions *openssl = openssl_enter();
  if (!openssl) return TLS_FAILED;
  int count = openssl->BIO_write(tls->input, bytes, (int)size_bytes);
  openssl_leave();
  return count;
}
