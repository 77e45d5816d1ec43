// The server's side of TLS: its certificate and key, and the authorities whose clients it admits.
// The three files become one OpenSSL context, which a reload replaces whole or not at all.
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>

#include "platform/commands/command_line.h"
#include "server/server.h"

// The first error in OpenSSL's queue is the cause, and those after it only pass it on.
static const char *take_openssl_reason(void) {
  unsigned long error = ERR_peek_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return strerror(ERR_GET_REASON(error));
  const char *reason = ERR_reason_error_string(error);
  return reason ? reason : "OpenSSL gives no reason";
}

static bool complain(const char *path, const char *reason) {
  warnx("cannot use the TLS files: %s: %s", path, reason);
  return false;
}

static bool read_files(SSL_CTX *tls, const Settings *settings) {
  ERR_clear_error();
  if (!SSL_CTX_load_verify_file(tls, settings->tls_ca)) {
    return complain(settings->tls_ca, take_openssl_reason());
  }
  if (SSL_CTX_use_certificate_chain_file(tls, settings->tls_certificate) != 1) {
    return complain(settings->tls_certificate, take_openssl_reason());
  }
  if (SSL_CTX_use_PrivateKey_file(tls, settings->tls_key, SSL_FILETYPE_PEM) != 1) {
    return complain(settings->tls_key, take_openssl_reason());
  }
  // A key of another algorithm than the certificate's has been accepted so far.
  if (!SSL_CTX_check_private_key(tls)) {
    ERR_clear_error();
    return complain(settings->tls_key, "it is not the certificate's key");
  }
  return true;
}

// NULL out of memory.
static SSL_CTX *new_context(void) {
  SSL_CTX *tls = SSL_CTX_new(TLS_server_method());
  if (!tls) return NULL;
  SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION);
  SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
  // Trust ends at the configured authority, even if that is an intermediate one. Otherwise the
  // root would have to be configured, and everything else that it has signed would be admitted.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls), X509_V_FLAG_PARTIAL_CHAIN);
  // Nothing is resumed, and messages carry their own sizes, so a bare close is an ordinary end.
  SSL_CTX_set_num_tickets(tls, 0);
  SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
  return tls;
}

void certificates_open(Server *server) {
  server->tls = new_context();
  if (!server->tls) errx(1, "not enough memory");
  if (!read_files(server->tls, &server->settings)) exit(1);
}

static bool read_replacement(SSL_CTX *tls, const Settings *settings) {
  // With no passphrase at all, OpenSSL would stop the event loop to ask for one at the terminal.
  SSL_CTX_set_default_passwd_cb_userdata(tls, "");
  if (!read_files(tls, settings)) return false;
  // OpenSSL would present such a certificate, and every client would refuse it.
  const X509 *own = SSL_CTX_get0_certificate(tls);
  if (X509_cmp_current_time(X509_get0_notAfter(own)) < 0) {
    return complain(settings->tls_certificate, "it has expired");
  }
  if (X509_cmp_current_time(X509_get0_notBefore(own)) > 0) {
    return complain(settings->tls_certificate, "it is not valid yet");
  }
  return true;
}

void certificates_reload(Server *server) {
  if (!server->tls) {
    warnx("nothing to reload: no listener uses TLS");
    return;
  }
  SSL_CTX *tls = new_context();
  if (!tls) warnx("not enough memory");
  if (tls && read_replacement(tls, &server->settings)) {
    SSL_CTX_free(server->tls);
    server->tls = tls;
    server->statistics.reloads++;
    warnx("reloaded the TLS files");
  } else {
    SSL_CTX_free(tls);
    server->statistics.failed_reloads++;
    warnx("kept the old TLS files");
  }
}
