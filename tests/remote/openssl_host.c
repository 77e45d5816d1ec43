// openssl_host errors|exit|clean_up [PIPE]: a host that uses OpenSSL itself, for openssl_test.py.
// Its APOLUNE_OPTIONS name a server. It exits with 0 if all was well.
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/host.h"

static void check(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "not so: %s\n", what);
  _exit(2);
}
#define CHECK(condition) check(condition, #condition)

static lua_State *L;

// Runs a new function for long enough that it is sent to be compiled.
static void get_hot(void) {
  CHECK(host_try(L,
                 "n = (n or 0) + 1 load('local x = 0 for i = 1, 1e5 do x = x + i end --' .. n)()"));
}

// Whether the server answers or not, this returns after it has been asked.
static void compile(void) {
  get_hot();
  apolune_flush(L);
}

// ---- The queue of errors ----

static void *keep_errors(void *unused) {
  ERR_raise_data(ERR_LIB_USER, 1, "first");
  ERR_set_mark();
  ERR_raise_data(ERR_LIB_USER, 2, "second");
  const char *data = NULL, *data_after = NULL;
  unsigned long last = ERR_peek_last_error_data(&data, NULL);
  compile();
  CHECK(ERR_peek_last_error_data(&data_after, NULL) == last);
  CHECK(data_after == data && strcmp(data, "second") == 0);
  CHECK(ERR_pop_to_mark());
  CHECK(ERR_GET_REASON(ERR_get_error()) == 1);
  compile();
  CHECK(ERR_peek_error() == 0);
  return unused;
}

static void keep_errors_on_two_threads(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, keep_errors, NULL) == 0);
  pthread_join(thread, NULL);
  keep_errors(NULL);
  lua_close(L);
}

// ---- The end of OpenSSL ----

// The client's authority is a named pipe, so it stays inside OpenSSL until the pipe is closed.
static sem_t client_is_inside;
static atomic_bool client_may_leave;

static void *hold_client_inside(void *path) {
  int writer = open(path, O_WRONLY);
  CHECK(writer >= 0);
  sem_post(&client_is_inside);
  usleep(100 * 1000);
  client_may_leave = true;
  close(writer);
  return NULL;
}

static void check_client_has_left(void) { CHECK(client_may_leave); }

static void bring_client_inside(char *path) {
  CHECK(OPENSSL_atexit(check_client_has_left));
  sem_init(&client_is_inside, 0, 0);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, hold_client_inside, path) == 0);
  pthread_detach(thread);
  get_hot();
  sem_wait(&client_is_inside);
}

// This runs at exit, after OpenSSL has cleaned up, and with the state still open.
static void compile_after_clean_up(void) {
  CHECK(!OPENSSL_init_ssl(0, NULL));
  uint64_t before = host_counter("jit.compiled");
  compile();
  CHECK(host_counter("jit.compiled") > before);
}

int main(int count, char **words) {
  CHECK(count > 1);
  const char *scenario = words[1];
  L = host_open();
  if (strcmp(scenario, "errors") == 0) {
    keep_errors_on_two_threads();
    return 0;
  }
  atexit(compile_after_clean_up);
  CHECK(OPENSSL_init_ssl(0, NULL));
  if (count > 2) {
    bring_client_inside(words[2]);
  } else {
    compile();
  }
  if (strcmp(scenario, "clean_up") == 0) OPENSSL_cleanup();
  return 0;
}
